"""`run.json`, which says whose folder this is and what may resume in it."""

import contextlib
import json
import os
import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from jaxrts.errors import InputError
from jaxrts.experiments.store.documents import read_json, to_json
from jaxrts.experiments.store.version import FORMAT, FORMAT_KEY, check_format, damaged
from jaxrts.files import PARTIAL, replacing

MANIFEST = "run.json"
LOCK = ".jaxrts-lock"
_CLUTTER = {LOCK, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_LIBRARIES = ("microrts-jax", "jax", "jaxlib", "numpy", "scipy", "optax")


def record(path: Path, command: str, settings: dict[str, Any]) -> bool:
    """Writes the manifest, or adds the library versions to it. True if it was already there."""
    found = resumable(path, command, settings)
    manifest = found or {FORMAT_KEY: FORMAT, "command": command, "config": settings, "versions": []}
    if (versions := _versions()) not in manifest["versions"]:
        manifest["versions"].append(versions)
        with replacing(path, path / MANIFEST) as partial:
            partial.write_text(to_json(manifest), encoding="utf-8")
    return found is not None


def resumable(path: Path, command: str, settings: dict[str, Any]) -> dict[str, Any] | None:
    """The manifest of a folder that this run may resume, or None if the folder is empty."""
    names = {name for name in os.listdir(path) if not name.startswith(PARTIAL)} - _CLUTTER
    if not names:
        return None
    file = path / MANIFEST
    manifest = read_json(file) if MANIFEST in names else None
    if not isinstance(manifest, dict) or FORMAT_KEY not in manifest:
        raise InputError(f"{path} is not empty and is not a run folder; choose another folder")
    check_format(file, manifest[FORMAT_KEY])
    for field, kind in {"command": str, "config": dict, "versions": list}.items():
        if not isinstance(manifest.get(field), kind):
            raise damaged(file, f"it has no valid {field!r}")
    if manifest["command"] != command:
        raise InputError(
            f"{path} holds a run of {manifest['command']!r}, not {command!r}; choose another folder"
        )
    if changes := "; ".join(_differences(manifest["config"], settings)):
        raise InputError(
            f"{path} holds a run with other settings ({changes}); "
            "repeat those to resume it, or choose another folder"
        )
    return manifest


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from _differences(old[key], new[key], f"{prefix}{key}.")
        elif key not in old or key not in new or old[key] != new[key]:
            was, now = (json.dumps(side[key]) if key in side else "unset" for side in (old, new))
            yield f"{prefix}{key} was {was}, is now {now}"


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
