"""The loop that answers a message, and its journal."""
