"""What schemathesis must know of the account's REST API."""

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


@schemathesis.hook
def filter_failure(context, failure, case, response):
    """At telethon-plus's routes alone, two statuses are its own: 502 when Telegram refuses, and 400 for a value
    that fits the schema but not the action. The same actions pass both checks at /api/actions."""
    if case.path.startswith(("/api/actions/", "/api/files")) or response.status_code not in (400, 502):
        return True
    said, kind = response.json(), type(failure).__name__
    refused = kind == "RejectedPositiveData" and said["error"] == "invalid_argument" and isinstance(said["detail"], str)
    return not (refused or (kind == "ServerError" and said["error"] == "telegram_rpc"))
