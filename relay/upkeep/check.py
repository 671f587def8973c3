"""What an upgrade runs with the new code before it starts it: it must load, take the settings and migrate."""

import importlib
import sys

from relay.settings import Settings
from relay.state.database import Database
from sidecar.errors import PlainError
from sidecar.home import Home

try:
    importlib.import_module("relay.app")
    Settings.load(home := Home.from_environment())
    Database(home).close()
except PlainError as error:
    sys.exit(str(error))
