"""Steers schemathesis to chats and messages that exist."""

import schemathesis

CHATS = ("@alice", "@alice", "@team", None)


@schemathesis.hook
def before_call(context, case, kwargs):
    """A made-up chat or message is refused at once, so most valid ones give way to a real one."""
    for part in (each for each in (case.body, case.query, case.path_parameters) if isinstance(each, dict)):
        for name, value in part.items():
            if name in ("chat", "from_chat", "to_chat", "user") and type(value) in (str, int) and value not in CHATS:
                part[name] = CHATS[len(str(value)) % len(CHATS)] or value
            elif name == "message_id" and type(value) is int and 3 < value < 2**31:
                part[name] = value % 3 + 1
