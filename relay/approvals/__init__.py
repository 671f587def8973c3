"""Questions that one person answers with a button."""
