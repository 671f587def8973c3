"""Anthropic's Messages API."""

from relay.model.call import Call, Target
from relay.model.reply import Json
from sidecar.providers import ANTHROPIC


def request(target: Target, call: Call) -> Json:
    output: Json = {"format": {"type": "json_schema", "schema": call.schema}} if call.schema else {}
    output |= {"effort": target.instance.effort} if target.instance.effort else {}
    cached = call.conversation is not None and target.provider == ANTHROPIC
    messages = [_unstamped(message) for message in call.messages]
    match messages:
        case [{"content": [{"type": "text", "text": question}]}] if call.schema:
            messages = [{"role": "user", "content": question}]
    body = {
        "model": target.model,
        "max_tokens": call.max_tokens,
        "cache_control": {"type": "ephemeral"} if cached else None,
        "output_config": output,
        "system": call.system,
        "tools": call.tools,
        "messages": messages,
    }
    return {name: value for name, value in body.items() if value}


def _unstamped(message: Json) -> Json:
    if not any("made_by" in block for block in message["content"]):
        return message
    blocks = [{name: value for name, value in block.items() if name != "made_by"} for block in message["content"]]
    return message | {"content": blocks}
