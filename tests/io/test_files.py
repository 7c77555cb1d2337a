import codecs
import os

import pytest

from jaxrts.errors import InputError
from jaxrts.io import files

TEXT = "wörker, 1\nbase, 2\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (b"", "utf-16-le"),
        (b"", "utf-16-be"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
    ],
)
@pytest.mark.parametrize("text", [TEXT, "1 2\n", "{}", "7"])
def test_encodings_and_line_ends_read_the_same(tmp_path, text, mark, encoding, newline):
    (tmp_path / "a.txt").write_bytes(mark + text.replace("\n", newline).encode(encoding))
    assert files.read_text(tmp_path / "a.txt", 100) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"caf\xe9", "not UTF-8"), (b"\xff\xfea\0b", "not UTF-8"), (b"abc\0", "binary")],
)
def test_what_is_not_text_is_refused(tmp_path, data, cause):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(InputError, match=rf"a\.txt: .*{cause}"):
        files.read_text(tmp_path / "a.txt", 100)


def test_the_size_limit_is_inclusive(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"12345")
    assert files.read_bytes(path, 5) == b"12345"
    with pytest.raises(InputError, match=r"a\.txt: larger than the limit of 4 bytes"):
        files.read_bytes(path, 4)


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="needs Linux's /proc")
def test_the_limit_holds_for_a_file_whose_size_is_given_as_0():
    with pytest.raises(InputError, match="larger than"):
        files.read_bytes("/proc/self/status", 4)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "no such file"), (".", "a directory"), ("a\0b", "file name"), ("a" * 999, "read")],
    ids=["absent", "directory", "nul", "long"],
)
def test_unreadable_paths_are_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        files.read_bytes(tmp_path / name, 100)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX pipes")
def test_pipes_and_devices_are_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", os.devnull):
        with pytest.raises(InputError, match="pipe or device"):
            files.read_bytes(path, 100)


def test_the_file_is_named_once(tmp_path):
    path = tmp_path / "absent"
    with pytest.raises(InputError) as caught, files.naming(str(path)):
        files.read_json(path, 100)
    assert str(caught.value) == f"{path}: no such file"


def test_json_is_read(tmp_path):
    path = tmp_path / "a.json"
    path.write_text('{"a": [1, 2.5, null], "b": {"a": true}}', "utf-16")
    assert files.read_json(path, 100) == {"a": [1, 2.5, None], "b": {"a": True}}
    assert files.parse_json("[" * 32 + "]" * 32)


BAD_JSON = {
    "broken": ('{"a": ', "not valid JSON.*line 1"),
    "empty": ("", "is empty"),
    "repeated key": ('{"a": 1, "a": 2}', "'a' appears twice"),
    "nan": ("[NaN]", "not a finite"),
    "infinity": ("[-Infinity]", "not a finite"),
    "overflow": ("[1e999]", "not a finite"),
    "long integer": ("9" * 5000, "too large"),
    "deep": ("[" * 33 + "]" * 33, "nested"),
    "very deep": ("[" * 200_000 + "]" * 200_000, "nested"),
}


@pytest.mark.parametrize(("text", "cause"), BAD_JSON.values(), ids=BAD_JSON)
def test_bad_json_is_refused(tmp_path, text, cause):
    path = tmp_path / "a.json"
    path.write_text(text)
    with pytest.raises(InputError, match=rf"a\.json: .*{cause}"):
        files.read_json(path, files.MIB)
