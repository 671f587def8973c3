"""Who may talk to the bot, at which tier, and how they prove it."""
