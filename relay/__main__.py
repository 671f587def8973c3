"""The relay service.

Holds: the bot token and the database.
Hostile input: every update, all that a model says, and every frame from a sandbox.
Never: holds another credential, runs a command, or opens a workspace's file.
"""

import gc

from sidecar import service

gc.disable()  # imports make many objects and no garbage
from .app import main  # noqa: E402

gc.freeze()
gc.enable()
service.run("relay", main)
