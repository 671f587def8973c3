"""`relayctl demo`: the real relay between a terminal and a scripted model."""
