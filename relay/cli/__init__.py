"""The `relayctl` command."""
