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

    @property
    def properties(self) -> Json:
        return dict(self.input_schema.get("properties", {}))

    @property
    def transfers(self) -> bool:
        """Whether it moves a file. Only the account's sidecar, which alone names surfaces, has such actions."""
        return bool(self.surfaces) and "max_bytes" in self.properties

    @property
    def downloads(self) -> bool:
        return self.transfers and "file_url" not in self.properties


def compact(schema: Any) -> Any:
    """A JSON Schema without what tells a model nothing: titles, and that what may be left out may be null."""
    if not isinstance(schema, dict):
        return list(map(compact, schema)) if isinstance(schema, list) else schema
    schema = {name: each for name, each in schema.items() if not (name == "title" and isinstance(each, str))}
    if schema.get("default", 0) is None and isinstance(kinds := schema.get("anyOf"), list):
        del schema["default"], schema["anyOf"]
        kinds = [each for each in kinds if each != {"type": "null"}]
        schema = (kinds[0] if len(kinds) == 1 and isinstance(kinds[0], dict) else {"anyOf": kinds}) | schema
    return {name: each if name in ("default", "const", "enum") else compact(each) for name, each in schema.items()}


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
