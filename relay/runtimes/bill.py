"""What one call of a runtime's has cost, read from the reply as it passes."""

import contextlib
import json

from relay.model.call import CHARACTERS_A_TOKEN, Target
from relay.model.client import MALFORMED, WIRES
from relay.model.reply import Tokens

BYTES_A_CHARACTER = 10  # in a stream of events, roughly


class Bill:
    def __init__(self, target: Target, sent: int, due: bool) -> None:
        self.target, self.due = target, due
        self._reply, self._sent, self._received = WIRES[target.format].reply(), sent, 0

    def take_lines(self, lines: bytearray) -> None:
        self._received += len(lines)
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                with contextlib.suppress(*MALFORMED):
                    self._reply.take(json.loads(line[5:]))

    def take_whole(self, content: bytearray) -> None:
        self._received += len(content)
        with contextlib.suppress(*MALFORMED):
            self._reply.take_whole(json.loads(content))

    def tokens(self) -> Tokens:
        """Estimated, where the provider has not counted them."""
        reply = self._reply
        tokens = reply.tokens if reply.tokens.input else Tokens(self._sent // CHARACTERS_A_TOKEN)
        if not (reply.tokens.output and reply.stop_reason):
            tokens.output = max(tokens.output, self._received // BYTES_A_CHARACTER // CHARACTERS_A_TOKEN)
        return tokens
