"""The client's side of the Agent Client Protocol, one request at a time.

Hostile input: all that the agent says.
Never: reads a file or runs a command for it. It is told that we can do neither.
"""

import itertools
from collections.abc import Callable

from relay.model.reply import Json
from relay.outbox.quoting import inline
from relay.sandbox.program import Program
from sidecar.errors import RefusedError

NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}
LONGEST_ID = 200


class Agent:
    def __init__(self, program: Program) -> None:
        self.program, self.session = program, ""
        self._numbers, self._can = itertools.count(), Json()

    async def open(self, earlier: str, cwd: str, bridge: str) -> bool:
        """Returns whether it still had the earlier session. The history that it then replays is not passed on."""
        hello = await self._request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        self._can = can if isinstance(can := hello.get("agentCapabilities"), dict) else {}
        place = {"cwd": cwd, "mcpServers": [{"type": "http", "name": "relay", "url": bridge, "headers": []}]}
        if earlier and self._can.get("loadSession") and await self._load(earlier, place):
            self.session = earlier
            return True
        self.session = str((await self._request("session/new", place)).get("sessionId"))[:LONGEST_ID]
        return False

    async def prompt(self, blocks: list[Json], update: Callable[[Json], None]) -> str:
        """Returns why it stopped."""
        match self._can:
            case {"promptCapabilities": {"image": True}}:
                pass
            case _:
                blocks = [each for each in blocks if each["type"] != "image"]
        ended = await self._request("session/prompt", {"sessionId": self.session, "prompt": blocks}, update)
        return str(ended.get("stopReason"))

    async def _load(self, session: str, place: Json) -> bool:
        """Hermes answers an id that it does not know with an empty result, and the protocol allows others a null."""
        replayed: list[Json] = []
        try:
            result = await self._request("session/load", place | {"sessionId": session}, lambda _: replayed.append({}))
        except RefusedError:
            return False
        return bool(result or replayed)

    async def _request(self, method: str, given: Json, update: Callable[[Json], None] = lambda _: None) -> Json:
        number = next(self._numbers)
        await self.program.write({"jsonrpc": "2.0", "id": number, "method": method, "params": given})
        while True:
            match await self.program.read():
                case {"method": "session/update", "params": {"update": dict(news)}}:
                    update(news)
                case {"method": asked, "id": theirs} as request:
                    await self.program.write({"jsonrpc": "2.0", "id": theirs} | _answer(asked, request.get("params")))
                case {"id": answered, "error": dict(error)} if answered == number:
                    cause = f"{error.get('message')} {error.get('data') or ''}".strip()
                    raise RefusedError(f"{self.program.name} failed: {inline(cause)}")
                case {"id": answered, "result": result} if answered == number:
                    return result if isinstance(result, dict) else {}


def _answer(method: object, given: object) -> Json:
    """It may do what it likes in the sandbox. What matters is asked at the gate, in the relay's own words."""
    match method, given:
        case "session/request_permission", {"options": list(options)}:
            for option in options:
                match option:
                    case {"kind": "allow_once" | "allow_always", "optionId": chosen}:
                        return {"result": {"outcome": {"outcome": "selected", "optionId": chosen}}}
            return {"result": {"outcome": {"outcome": "cancelled"}}}
    return {"error": NO_SUCH_METHOD}
