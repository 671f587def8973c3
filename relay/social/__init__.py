"""The public persona."""
