"""Opening a file that may be zipped."""

import contextlib
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from jaxrts.errors import InputError
from jaxrts.io import files

MAX_ZIP_BYTES = 16 * files.MIB

_ENCRYPTED = 0x1
# zipfile puts no bound on what one read of the other methods expands to.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (EOFError, NotImplementedError, OSError, OverflowError, ValueError)


@contextlib.contextmanager
def open_unzipped(path: files.PathLike, limit: int) -> Iterator[IO[bytes]]:
    """Opens a zip's only member, or a file that is no zip, of at most `limit` bytes."""
    with files.open_binary(path, limit) as stream:
        zipped = stream.read(2) == b"PK"
        stream.seek(0)
        with _open_member(stream, limit) if zipped else stream as contents:
            yield contents


@contextlib.contextmanager
def _open_member(stream: IO[bytes], limit: int) -> Iterator[IO[bytes]]:
    if stream.seek(0, os.SEEK_END) > MAX_ZIP_BYTES:
        raise InputError(f"the zip is larger than the limit of {files.size_text(MAX_ZIP_BYTES)}")
    try:
        with zipfile.ZipFile(stream) as archive, archive.open(_member(archive, limit)) as member:
            yield member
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
    if member.file_size > limit:  # zipfile reads no more than this, whatever the data holds.
        raise InputError(
            f"the zip unpacks to {member.file_size:,} bytes, "
            f"larger than the limit of {files.size_text(limit)}"
        )
    return member


def _is_clutter(name: str) -> bool:
    """Whether a member is a folder, or a file that macOS or Windows added."""
    path = PurePosixPath(name)
    return (
        name.endswith("/")
        or "__MACOSX" in path.parts
        or path.name.startswith("._")
        or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")
    )
