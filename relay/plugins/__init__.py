"""Plugins: other people's Python, each in a sandbox of its own."""
