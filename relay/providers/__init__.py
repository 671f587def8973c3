"""The relay's side of provider sidecars: it names the actor, shows the card, and gets the token for a write."""
