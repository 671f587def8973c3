from providers.host import run

from .actions import table_of
from .bluesky import Bluesky
from .moltbook import Moltbook
from .x import X

run("social", *map(table_of, (X, Bluesky, Moltbook)))
