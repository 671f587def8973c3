"""Checks a request against Google's own discovery documents, read from the wheel that tests/run fetches."""

import base64
import json
import re
import zipfile
from datetime import date, datetime
from functools import cache
from pathlib import Path
from urllib.parse import unquote

APIS = ("gmail.v1", "calendar.v3", "drive.v3", "people.v1")
TYPES = {"string": str, "boolean": bool, "integer": int, "number": float, "array": list, "object": dict}


@cache
def methods():
    wheels = sorted(Path(__file__).parents[2].glob(".tools/google_api_python_client-*.whl"))
    assert wheels, "tests/run fetches Google's discovery documents into .tools"
    with zipfile.ZipFile(wheels[-1]) as wheel:
        documents = [json.loads(wheel.read(f"googleapiclient/discovery_cache/documents/{each}.json")) for each in APIS]
    return [(_pattern(api, method), api, method) for api in documents for method in _within(api)]


def checked(verb, url, body):
    """Returns the method's declaration and the values in its path. Raises AssertionError for any departure."""
    address = f"https://{url.host}{url.raw_path}"
    found = [
        (api, method, match)
        for pattern, api, method in methods()
        if method["httpMethod"] == verb and (match := pattern.fullmatch(address))
    ]
    assert found, f"there is no method {verb} {address}"
    api, method, match = min(found, key=lambda each: len(each[2].groups()))
    declared = api["parameters"] | {
        name: each for name, each in method.get("parameters", {}).items() if each["location"] == "query"
    }
    assert all(name in url.query for name, each in declared.items() if each.get("required")), "a parameter is missing"
    for name, text in url.query.items():
        assert name in declared, f"there is no parameter {name}"
        parameter = declared[name]
        assert parameter.get("repeated") or len(url.query.getall(name)) == 1, f"{name} is repeated"
        _check(api, parameter, text if parameter["type"] == "string" else json.loads(text), name)
    if mask := url.query.get("fields"):
        _check_mask(api, method["response"], mask)
    for name in {"personFields", "readMask"} & set(url.query):
        _check_mask(api, {"$ref": "Person"}, url.query[name])
    assert (body is not None) == ("request" in method), "the body is missing, or not wanted"
    if body is not None:
        _check(api, method["request"], body, "body", method)
    return method, [unquote(each) for each in match.groups()]


def _within(resource):
    yield from resource.get("methods", {}).values()
    for each in resource.get("resources", {}).values():
        yield from _within(each)


def _pattern(api, method):
    return re.compile(
        "([^/:]+)".join(map(re.escape, re.split(r"{.*?}", api["baseUrl"] + method.get("flatPath", method["path"]))))
    )


def _check(api, schema, value, where, method=None):
    schema = api["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if value is None and method and method["httpMethod"] == "PATCH":  # it clears the field
        return
    assert type(value) is TYPES[schema["type"]], f"{where} is no {schema['type']}"
    assert value in schema.get("enum", [value]), f"{where} cannot be {value}"
    if schema["type"] == "integer":
        assert int(schema.get("minimum", value)) <= value <= int(schema.get("maximum", value)), (
            f"{where} is out of range"
        )
    if schema.get("format") == "date-time":
        assert datetime.fromisoformat(value).tzinfo, f"{where} has no offset"
    elif read := {"date": date.fromisoformat, "byte": base64.urlsafe_b64decode}.get(schema.get("format")):
        read(value)
    for each in value if schema["type"] == "array" else ():
        _check(api, schema["items"], each, where, method)
    for name, each in schema.get("properties", {}).items():
        assert name in value or method["id"] not in each.get("annotations", {}).get("required", ()), (
            f"{name} is missing"
        )
    for name, each in value.items() if schema["type"] == "object" else ():
        assert name in schema["properties"], f"there is no field {where}.{name}"
        _check(api, schema["properties"][name], each, f"{where}.{name}", method)


def _check_mask(api, schema, mask):
    """Such as `nextPageToken,files(id,owners(emailAddress))`."""
    stack, last = [schema], None
    for word in re.findall(r"\w+|[()]", mask):
        if word == "(":
            stack.append(last.get("items", last))
        elif word == ")":
            stack.pop()
        else:
            within = api["schemas"][stack[-1]["$ref"]] if "$ref" in stack[-1] else stack[-1]
            assert word in within["properties"], f"there is no field {word}"
            last = within["properties"][word]
