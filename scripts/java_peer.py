"""Runs the Java microRTS engine, the oracle and the peer of the benchmarks.

    python scripts/java_peer.py outcomes basesWorkers8x8A 100 biased random

scripts/java/Peer.java lists the commands. The engine is GPL and no part of this project: on first
use pip downloads it into the user's cache. That needs a JDK, version 11 or later.
"""

import json
import sys
from os import PathLike, pathsep
from pathlib import Path
from typing import Any

from jaxrts import InputError
from jaxrts.interop import distribution

SOURCES = Path(__file__).resolve().parent / "java"


def run(*args: str | float | PathLike[str]) -> dict[str, Any]:
    """The result of one command of Peer.java."""
    java = distribution.jdk_program("java")
    classes = distribution.compiled(sorted(SOURCES.glob("*.java")))
    classpath = pathsep.join(map(str, [classes, distribution.jars()[0]]))
    output = distribution.call([java, "-cp", classpath, "Peer", *map(str, args)], "the Java engine")
    return json.loads(output.splitlines()[-1])


def map_path(name: str) -> Path:
    """The file of one of the engine's maps, by a name such as basesWorkers8x8A."""
    for path in sorted((distribution.engine() / "maps").rglob("*.xml")):
        if name in (path.stem, path.name):
            return path
    raise InputError(f"the Java engine has no map called {name}")


def main(args: list[str]) -> int:
    """Runs one command, whose map may be a file or the name of one of the engine's."""
    if len(args) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    command, file, *rest = args
    try:
        print(json.dumps(run(command, file if Path(file).is_file() else map_path(file), *rest)))
    except InputError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
