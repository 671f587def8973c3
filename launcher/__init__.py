"""Starts sandboxes as Docker containers, so that the relay need not hold the Docker socket."""
