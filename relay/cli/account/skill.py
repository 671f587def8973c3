"""`relayctl account skill`."""

from importlib.resources import files


def skill() -> None:
    """Print the SKILL.md that teaches another agent to use the account."""
    print(files("relay.account").joinpath("skill/relayctl-telegram/SKILL.md").read_text("utf-8"), end="")
