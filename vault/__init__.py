"""Keeps the credentials, and adds them to requests on their way out."""
