"""The persona's accounts at X, Bluesky and Moltbook, behind one set of actions."""
