"""Amounts on TON: whole numbers of an asset's smallest unit, and decimal text for people. Never a float."""

import re

from .errors import RefusedError

TON_DECIMALS, MOST_UNITS = 9, 2**120 - 1  # what a message can hold


def to_units(amount: str, decimals: int = TON_DECIMALS) -> int:
    if not (found := re.fullmatch(r"([0-9]{0,40})(?:\.([0-9]{1,60}))?", amount.strip())) or not found[0]:
        raise RefusedError(f"Write the amount in digits, with a point and no commas, such as 1.5: {amount[:40]!r}")
    if len(fraction := (found[2] or "").rstrip("0")) > decimals:
        raise RefusedError(f"{amount} has more than the {decimals} decimals that this asset has.")
    if (units := int(f"0{found[1]}{fraction.ljust(decimals, '0')}")) > MOST_UNITS:
        raise RefusedError(f"{amount} is more than a message can hold.")
    return units


def from_units(units: int, decimals: int = TON_DECIMALS) -> str:
    whole, fraction = divmod(abs(units), 10**decimals)
    return "-" * (units < 0) + f"{whole}.{fraction:0{decimals}}".rstrip("0").removesuffix(".")
