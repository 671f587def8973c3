"""What the services share: where things live, how they talk, and how secrets rest on disk."""
