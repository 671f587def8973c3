"""The second factor: enrols, verifies, counts failures and refuses replays."""
