"""JSON files."""

import json
import os
from pathlib import Path
from typing import Any

from jaxrts.errors import InputError
from jaxrts.experiments.store.version import damaged
from jaxrts.files import explained


def to_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else os.fspath(item)

    try:
        return json.dumps(value, indent=2, default=plain) + "\n"
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot write a value as JSON: {error}") from error


def read_json(path: Path) -> Any:
    with explained(f"cannot read {path}"):
        data = path.read_bytes()
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from error
