"""python -m relay.memory.embedder DATABASE MODEL FOLDER: answers lines of JSON until its input ends.

It is given no credential, only reads the database, and uses the network only to download the model. Its inputs are
texts or, when MODEL is empty, a service's vectors.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from sidecar.errors import PlainError

from .model import Model
from .nearest import Nearest, packed


def main(database: str, name: str, folder: str) -> None:
    model, nearest = Model(name, Path(folder)) if name else None, Nearest(Path(database))
    for request in map(json.loads, sys.stdin):
        made = [model.embed(each) if model else np.array(each, np.float32) for each in request["inputs"]]
        if "scopes" not in request:
            _say(result=[packed(each).hex() for each in made])
        elif model and not model.reads(request["inputs"][0]):
            _say(result=[])
        else:
            _say(result=nearest.find(made[0], request["scopes"], request["marked"]))


def _say(**answer: Any) -> None:
    print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except PlainError as error:
        _say(refused=str(error))
    except (KeyboardInterrupt, BrokenPipeError):  # the relay is stopping, or gone
        pass
