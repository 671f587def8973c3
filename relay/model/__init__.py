"""Calls to the model, through the vault, which holds the key."""
