"""`relayctl account`. An action's command is called often, so its path imports no library, not even Typer."""
