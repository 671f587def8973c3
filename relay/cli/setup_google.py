"""`relayctl providers setup google`."""
