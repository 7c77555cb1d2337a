"""JSON files."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxrts.errors import InputError
from jaxrts.io.files import explained
from jaxrts.store.version import damaged


def to_json(value: Any) -> str:
    def encode(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else os.fspath(item)

    try:
        return json.dumps(value, indent=2, default=encode) + "\n"
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot write a value as JSON: {error}") from error


def plain(value: Any, non_finite: Callable[[str], Any]) -> Any:
    """`value` as JSON gives it back, with `non_finite(text)` for each NaN and infinity."""
    return json.loads(to_json(value), parse_constant=non_finite)


def read_json(path: Path) -> Any:
    with explained(f"cannot read {path}"):
        data = path.read_bytes()
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from error
