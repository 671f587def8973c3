"""The first run: one set of steps, which the set-up page, `relayctl setup` and the API's bootstrap all take."""
