"""The operations, a module for each area. The CLI imports only the one that it needs."""

import importlib
import pkgutil

from relay.manage.table import OPERATIONS, Operation


def everything() -> dict[str, Operation]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return OPERATIONS
