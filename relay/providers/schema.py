"""What a sidecar may say, as far as the relay reads it."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from relay.policy.decide import Effect

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")]
Json = dict[str, Any]


class Declared(BaseModel):
    id: Name
    type: str = "action"
    description: str = Field("", max_length=2000)
    json_schema: Json | None = Field(None, alias="schema")
    params: dict[str, Json] = {}  # or, for each parameter, its type, its description and whether it is required
    surfaces: Json = {}  # its names in interfaces other than the agent's

    @property
    def effect(self) -> Effect:
        """What does not say that it reads, writes."""
        return {"read": Effect.READ, "grave": Effect.GRAVE}.get(self.type, Effect.ACT)

    @property
    def input_schema(self) -> Json:
        properties = {
            name: {key: each[key] for key in each.keys() - {"required"}} for name, each in self.params.items()
        }
        required = [name for name, each in self.params.items() if each.get("required")]
        return self.json_schema or {"type": "object", "properties": properties, "required": required}


class Service(BaseModel):
    id: Name
    actions: list[Declared] = Field(max_length=500)


class Schema(BaseModel):
    services: list[Service] = Field(max_length=50)
    prepares: bool = False  # it can word a write's card


class Card(BaseModel):
    title: str
    text: str
    place: str = ""
    params: Json


class Attachment(BaseModel):
    filename: str = "file"
    inline: str = ""  # base64


class Challenge(BaseModel):
    id: str = ""
    hint: str = ""


class Reply(BaseModel):
    status: str
    data: Any = None
    error: str = ""
    code: str = Field("", alias="errorCode")
    details: Json = {}
    message: str = ""
    card: Card | None = None
    challenge: Challenge | None = None
    attachments: list[Attachment] = Field([], max_length=20)
