"""The bytes of a file that may or may not be zipped."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from jaxrts import files
from jaxrts.errors import InputError

MAX_ZIP_BYTES = 16 * files.MIB

_ENCRYPTED = 0x1
# zipfile puts no bound on what one read of the other methods expands to.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (EOFError, NotImplementedError, OSError, OverflowError, ValueError)


def unpacked_chunks(stream: IO[bytes], limit: int) -> Iterator[bytes]:
    """At most `limit` bytes, piece by piece: a zip's only member, or else the stream itself."""
    zipped = stream.read(2) == b"PK"
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    if not zipped:
        yield from files.read_chunks(stream, limit)
        return
    if size > MAX_ZIP_BYTES:
        raise InputError(f"the zip is larger than the limit of {files.size_text(MAX_ZIP_BYTES)}")
    try:
        with zipfile.ZipFile(stream) as archive, archive.open(_member(archive, limit)) as member:
            yield from files.read_chunks(member, limit)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, *_DAMAGE) as error:
        raise InputError(f"the zip is corrupt ({str(error)[:80] or 'it ends early'})") from None


def _member(archive: zipfile.ZipFile, limit: int) -> zipfile.ZipInfo:
    members = [member for member in archive.infolist() if not _is_clutter(member.filename)]
    if len(members) != 1:
        raise InputError(f"the zip holds {len(members)} files and must hold one")
    (member,) = members
    if member.flag_bits & _ENCRYPTED:
        raise InputError("the zip is encrypted")
    if member.compress_type not in _METHODS:
        raise InputError("the zip is not compressed with deflate: unpack it first")
    if member.file_size > limit:
        raise InputError(
            f"the zip unpacks to {member.file_size:,} bytes, "
            f"larger than the limit of {files.size_text(limit)}"
        )
    return member


def _is_clutter(name: str) -> bool:
    """Folders, and what file managers add to an archive."""
    path = PurePosixPath(name)
    return (
        name.endswith("/")
        or "__MACOSX" in path.parts
        or path.name.startswith("._")
        or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")
    )
