"""The kinds of parameter that actions share."""

from typing import Annotated

from pydantic import Field

from providers.table import Params

PEER = "peer"  # a card shows who such a parameter is, and pins it to that id
Peer = Annotated[str | int, PEER, Field(description="An id, @username, t.me link, a contact's +number, or me")]
Int = Annotated[int, Field(ge=0, lt=2**31)]  # what fits MTProto's `int`
Long = Annotated[int, Field(ge=-(2**63), lt=2**63)]
BigId = Annotated[str, Field(pattern=r"^-?[0-9]{1,19}$", coerce_numbers_to_str=True)]  # too long for a JSON number
Username = Annotated[str, Field(pattern=r"^([A-Za-z][A-Za-z0-9_]{2,31})?$", description="Without the @")]
MessageId = Annotated[int, Field(ge=1, lt=2**31)]
MessageIds = Annotated[list[MessageId], Field(min_length=1, max_length=100)]


class Given(Params):
    account: str | None = Field(None, description="Its alias, if there are several")


class InChat(Given):
    chat: Peer


class OneUser(Given):
    user: Peer


class OneMessage(InChat):
    message_id: MessageId


class Paged(Given):
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = Field(None, max_length=500, description="The last page's next_cursor")


class WithFile(Given):
    """The relay fetches either one, and the action gets `file` as a handle for `account.files.path`."""

    file: str = Field("", description="A file's path")
    file_url: str = Field("", description="Or where to fetch it")
    max_bytes: int = Field(52_428_800, ge=1, le=2**31)
