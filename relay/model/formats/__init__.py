"""The three wire formats. The transcript is in the first, and is put into another only for a call."""
