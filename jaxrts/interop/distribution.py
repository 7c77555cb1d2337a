"""The Java engine's jars, the JDK's programs, and compiling Java sources against the engine."""

import hashlib
import shutil
from pathlib import Path

from jaxrts.arena.engine_archive import cached
from jaxrts.arena.engine_archive import call as call
from jaxrts.arena.engine_archive import engine as engine
from jaxrts.errors import InputError


def jars() -> list[Path]:
    """The paths of the engine's jar, and then of the bots' jars."""
    return [engine() / "microrts.jar", *sorted(engine().glob("lib/bots/*.jar"))]


def jdk_program(name: str) -> str:
    """The path of `java` or `javac`."""
    if program := shutil.which(name):
        return program
    raise InputError(f"{name} is not on the PATH: install a JDK, version 11 or later")


def own_program(*sources: str) -> Path:
    """A folder with the classes of one of our Java programs, whose files are in this package."""
    return compiled([Path(__file__).parent / name for name in (*sources, "ParentLines.java")])


def compiled(sources: list[Path]) -> Path:
    """A folder with the classes of these Java sources, compiled again whenever one changes."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

    def fill(folder: Path) -> None:
        javac = jdk_program("javac")
        options = ["--release", "11", "-cp", str(jars()[0]), "-d", str(folder)]
        call([javac, *options, *map(str, sources)], "javac")

    return cached(f"classes-{digest[:12]}", fill)
