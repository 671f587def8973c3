"""The exchanges. Each module quotes a swap, builds its message, and reads such a message back for the card."""
