"""Requests that a user makes again and again, which may be worth a schedule."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo

from relay.screening.fast_path import is_harmless

from .store import Entry
from .working_set import day

LEAST_DAYS, LEAST_LETTERS, LONGEST = 3, 12, 500
FILLER = re.compile(r"an?|again|can|could|hey|hi|kindly|me|now|please|pls|thanks|the|will|would|you")


def repeats(messages: Iterable[Entry], zone: tzinfo) -> list[tuple[str, list[float]]]:
    """Each in its latest wording, with its times in order. The most frequent comes first."""
    alike: defaultdict[str, list[Entry]] = defaultdict(list)
    for message in sorted(messages, key=lambda each: each.at):
        if len(message.text) <= LONGEST and not is_harmless(message.text):
            words = re.findall(r"\w+", re.sub("['’]", "", message.text.casefold()))
            alike[" ".join(word for word in words if not FILLER.fullmatch(word))].append(message)
    found = [
        (same[-1].text, [each.at for each in same])
        for wording, same in alike.items()
        if len(wording.encode()) >= LEAST_LETTERS and len({day(each.at, zone) for each in same}) >= LEAST_DAYS
    ]
    return sorted(found, key=lambda each: -len(each[1]))
