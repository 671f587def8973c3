"""What schemathesis must know of the account's REST API."""

import schemathesis

CHATS = ("@alice", "@team", "me")


@schemathesis.hook
def before_call(context, case, kwargs):
    """A made-up chat is refused at once, so most get the name of a real one."""
    for part in (case.body, case.query, case.path_parameters):
        for name in ("chat", "from_chat", "to_chat", "user"):
            if (
                isinstance(part, dict)
                and isinstance(value := part.get(name), str)
                and len(value) < 6
                and value not in CHATS
            ):
                part[name] = CHATS[len(value) % len(CHATS)]


@schemathesis.hook
def filter_failure(context, failure, case, response):
    """At telethon-plus's routes alone, two statuses are its own: 502 when Telegram refuses, and 400 for a value
    that fits the schema but not the action. The same actions pass both checks at /api/actions."""
    if case.path.startswith(("/api/actions/", "/api/files")) or response.status_code not in (400, 502):
        return True
    said, kind = response.json(), type(failure).__name__
    refused = kind == "RejectedPositiveData" and said["error"] == "invalid_argument" and isinstance(said["detail"], str)
    return not (refused or (kind == "ServerError" and said["error"] == "telegram_rpc"))
