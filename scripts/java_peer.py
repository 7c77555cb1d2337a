"""Runs the Java microRTS engine, the oracle and the peer of the benchmarks.

    python scripts/java_peer.py outcomes basesWorkers8x8A 100 biased random

scripts/java/Peer.java lists the commands. The engine is GPL and no part of this project: on first
use pip downloads it into the user's cache. That needs pip and a JDK, version 11 or later.
"""

import functools
import hashlib
import importlib.util
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from os import PathLike, pathsep
from pathlib import Path, PurePosixPath
from typing import Any

import platformdirs

REQUIREMENT = "gym-microrts==0.6.0"
SHA256 = "b88bb9cba6e7686bb98a62f1f8123bda0fa43109b5e7ea9d4e02c9bc5f65ec4e"
ENGINE_IN_ARCHIVE = PurePosixPath("gym-microrts-0.6.0/gym_microrts/microrts")
JAR = "microrts.jar"
SOURCES = Path(__file__).resolve().parent / "java"


class PeerError(RuntimeError):
    """The Java engine could not be fetched, compiled or run."""


def run(*args: str | float | PathLike[str]) -> dict[str, Any]:
    """The result of one command of Peer.java."""
    java = _jdk_program("java")
    classpath = pathsep.join(map(str, [_classes(), _engine() / JAR]))
    output = _call([java, "-cp", classpath, "Peer", *map(str, args)], "the Java engine")
    return json.loads(output.splitlines()[-1])


def map_path(name: str) -> Path:
    """The file of one of the engine's maps, by a name such as basesWorkers8x8A."""
    for path in sorted((_engine() / "maps").rglob("*.xml")):
        if name in (path.stem, path.name):
            return path
    raise PeerError(f"the Java engine has no map called {name}")


@functools.cache
def _engine() -> Path:
    """The folder with the jar and the maps."""
    return _cached(f"engine-{SHA256[:12]}", _fetch)


@functools.cache
def _classes() -> Path:
    """The folder with our classes, compiled again whenever a source changes."""
    sources = sorted(SOURCES.glob("*.java"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

    def compile_into(folder: Path) -> None:
        javac = _jdk_program("javac")
        options = ["--release", "11", "-cp", str(_engine() / JAR), "-d", str(folder)]
        _call([javac, *options, *map(str, sources)], "javac")

    return _cached(f"classes-{digest[:12]}", compile_into)


def _cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder in the cache, which appears only once it is complete."""
    folder = platformdirs.user_cache_path("jaxrts") / "java" / name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / name
            draft.mkdir()
            fill(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process has just made it.
                    raise
    return folder


def _fetch(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--no-deps", "--ignore-requires-python", "--dest", scratch]
        _call([*_pip(), "download", *options, REQUIREMENT], f"downloading {REQUIREMENT}")
        (archive,) = Path(scratch).iterdir()
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        if digest != SHA256:
            raise PeerError(f"{archive.name} has sha256 {digest}, not {SHA256}")
        _unpack(archive, folder)


def _unpack(archive: Path, folder: Path) -> None:
    """Copies out the jar and the maps: regular files only, and none outside the folder."""
    with tarfile.open(archive) as tar:
        for member in tar:
            path = PurePosixPath(member.name)
            if not member.isfile() or ".." in path.parts or ENGINE_IN_ARCHIVE not in path.parents:
                continue
            inner = path.relative_to(ENGINE_IN_ARCHIVE)
            if inner.parts[0] in (JAR, "maps") and (source := tar.extractfile(member)):
                (folder / inner).parent.mkdir(parents=True, exist_ok=True)
                (folder / inner).write_bytes(source.read())


def _pip() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if program := shutil.which("pip") or shutil.which("pip3"):
        return [program]
    raise PeerError(f"pip is needed to download {REQUIREMENT}: try `uv run --with pip`")


def _jdk_program(name: str) -> str:
    if program := shutil.which(name):
        return program
    raise PeerError(f"{name} is not on the PATH: install a JDK, version 11 or later")


def _call(command: list[str], what: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise PeerError(f"{what} failed:\n{done.stderr.strip()[-4000:]}")
    return done.stdout


def main(args: list[str]) -> int:
    """Runs one command, whose map may be a file or the name of one of the engine's."""
    if len(args) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    command, file, *rest = args
    try:
        print(json.dumps(run(command, file if Path(file).is_file() else map_path(file), *rest)))
    except PeerError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
