"""The format version that stored files carry, and the errors for files that cannot be used."""

from pathlib import Path
from typing import Any

from jaxrts.errors import InputError

FORMAT = 1
FORMAT_KEY = "jaxrts_format"


def check_format(path: Path, version: Any) -> None:
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "it has no format version")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, newer than {FORMAT}; upgrade microrts-jax")


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}); restore it, or choose another folder")
