"""`relayctl providers setup x|bluesky|moltbook`."""
