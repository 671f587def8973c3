"""The one way to Telegram: it redacts, formats, splits, paces and retries."""
