"""Telegram, screening, policy and the agent loop. `app.py` wires them together."""
