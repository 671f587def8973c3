"""`relayctl demo`."""

import asyncio


def demo() -> None:
    """Chat in the terminal through the real screening, policy and sandbox. It needs no account and no key."""
    from relay.stage.demo import play

    asyncio.run(play())
