"""The TON wallet.

Holds: no key. It builds a message, and the vault signs it if the owner's code and limits allow.
Hostile input: parameters that a model composed, comments, token metadata, and every quote.
"""
