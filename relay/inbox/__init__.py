"""Every message is stored before Telegram is told that it arrived, and then routed."""
