"""The Bot API: one client, and the poll for updates."""
