"""The real relay between stand-ins for Telegram and the model: `relayctl demo` and `relayctl verify`."""
