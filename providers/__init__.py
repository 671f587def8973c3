"""Provider sidecars: tables of typed actions, each served by a process of its own.

Holds: nothing.
Hostile input: parameters that a model composed, and whatever its service answers.
Never: makes a write without the relay's token, or reaches anything but its own service's hosts, through the vault.
"""
