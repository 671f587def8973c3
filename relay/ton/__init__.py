"""The relay's side of the TON wallet: `/wallet`, and telling the owner how each approved spend ended."""
