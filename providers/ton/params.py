"""The kinds of parameter that TON actions share. An address goes into a URL only after `Chain.parse`."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from providers.table import Params


def _exact(amount: Any) -> Any:
    """A JSON number with a point has been a float on its way here, and may no longer be what was written."""
    if isinstance(amount, float):
        raise ValueError('write the amount as a string, such as "1.5", since a number with a point can lose digits')
    return str(amount) if type(amount) is int else amount


def _label(name: str) -> str:
    return name.lower().removesuffix(".ton")


Short = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=130)]
Amount = Annotated[Short, BeforeValidator(_exact), Field(description='In whole coins, as a string: "1.5"')]
AddressText = Annotated[Short, Field(description="A TON address")]  # for `Chain.parse`
Recipient = Annotated[Short, Field(description="A TON address or a .ton name")]  # for `names.address_of`
Token = Annotated[Short, Field(description="TON, a known symbol such as USDT, or a jetton master's address")]
DomainName = Annotated[Short, AfterValidator(_label), Field(description="With or without .ton")]
Comment = Annotated[str, Field(max_length=500, description="Public, and for ever")]


class Nothing(Params):
    pass
