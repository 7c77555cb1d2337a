"""The fields of users' JSON and TOML documents, with errors that name the field."""

import contextlib
import dataclasses
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from jaxrts import files
from jaxrts.errors import InputError

_KINDS = {str: "text", list: "a list", dict: "a table of fields", bool: "true or false"}
_REQUIRED: Any = object()


def read_toml(path: files.PathLike, limit: int) -> dict[str, Any]:
    with files.naming(path):
        text = "\n".join(files.read_text(path, limit).splitlines())
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}") from None


@dataclasses.dataclass(frozen=True)
class Field:
    """A value, and where it stands in its document."""

    value: Any
    path: str = ""

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Starts the message of any `InputError` with this field's path."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: {error}" if self.path else str(error)) from None

    def refusal(self, wanted: str) -> InputError:
        name = self.path or "the document"
        return InputError(f"{name} must be {wanted}, not {files.quoted(self.value)}")

    def of(self, kind: type) -> Any:
        if not isinstance(self.value, kind):
            raise self.refusal(_KINDS[kind])
        return self.value

    def number(self, low: float, high: float) -> float:
        if type(self.value) not in (int, float) or not low <= self.value <= high:
            raise self.refusal(f"a number from {low:g} to {high:g}")
        return self.value

    def whole(self, low: int, high: int) -> int:
        if type(self.value) not in (int, float) or not low <= self.value <= high or self.value % 1:
            raise self.refusal(f"a whole number from {low:,} to {high:,}")
        return int(self.value)

    def choice(self, names: Iterable[str]) -> str:
        """One of `names`, in any letter case, with `-` and `_` alike."""
        known = {_plain(name): name for name in names}
        if not isinstance(self.value, str) or _plain(self.value) not in known:
            raise self.refusal(f"one of {', '.join(known.values())}")
        return known[_plain(self.value)]

    def items(self) -> list["Field"]:
        return [Field(item, f"{self.path}[{i}]") for i, item in enumerate(self.of(list))]

    def row(self, length: int) -> list["Field"]:
        if len(items := self.items()) != length:
            raise self.refusal(f"a list of {length}")
        return items

    def members(self, known: Iterable[str] | None = None) -> dict[str, "Field"]:
        """A table's fields. With `known`, under those names, and refusing any other."""
        found: dict[str, Field] = {}
        names = None if known is None else list(known)
        for key, value in self.of(dict).items():
            if names is not None:
                key = Field(key, f"a field of {self.path or 'the document'}").choice(names)
            if key in found:
                raise InputError(f"{self._inner(key)} is given twice")
            found[key] = Field(value, self._inner(key))
        return found

    def get(self, name: str, default: Any = _REQUIRED) -> "Field":
        values = [v for key, v in self.of(dict).items() if _plain(key) == _plain(name)]
        if len(values) > 1:
            raise InputError(f"{self._inner(name)} is given twice")
        if not values and default is _REQUIRED:
            raise InputError(f"{self._inner(name)} is missing")
        return Field(values[0] if values else default, self._inner(name))

    def check_version(self, key: str, newest: int) -> None:
        if (version := self.get(key).whole(1, 2**31)) > newest:
            raise InputError(f"format {version} is newer than {newest}; upgrade microrts-jax")

    def _inner(self, name: str) -> str:
        return f"{self.path}.{name}" if self.path else name


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_")
