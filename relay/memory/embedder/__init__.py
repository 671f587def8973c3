"""The embedding process. The relay's own process imports nothing from here."""
