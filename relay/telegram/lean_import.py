"""Imports aiogram in a third of the time and memory. Import this before anything from aiogram.

aiogram builds the validators of all its 444 types as it loads, and has no switch for that. Here those
calls are skipped, and each type's module is given the names that they would have passed, so that pydantic
builds a validator when it is first used. `test_lean_import.py` builds every type and method this way.
"""

import importlib
import sys
from typing import Any

from pydantic import BaseModel


def _import_aiogram() -> None:
    names: dict[str, Any] = {}
    eager = BaseModel.__dict__["model_rebuild"]

    def deferred(cls: type[BaseModel], /, **options: Any) -> Any:
        if "Default" not in (namespace := options.get("_types_namespace") or {}):
            return eager.__func__(cls, **options)
        if not names:
            names.update(namespace)
        return None

    BaseModel.model_rebuild = classmethod(deferred)  # type: ignore[method-assign,assignment]
    try:
        importlib.import_module("aiogram")
    finally:
        BaseModel.model_rebuild = eager  # type: ignore[method-assign]
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("aiogram.types."):
            for name, value in names.items():
                vars(module).setdefault(name, value)


_import_aiogram()
