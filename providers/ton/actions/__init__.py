"""Every action, by subject. Importing a module declares its actions."""

import importlib
import pkgutil

from providers.ton.table import tables_for

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")

__all__ = ["tables_for"]
