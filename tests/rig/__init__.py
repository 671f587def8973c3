"""Stand-ins for Telegram and the model, on loopback, around the real product."""
