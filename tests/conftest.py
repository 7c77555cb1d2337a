import os
import shutil
from pathlib import Path

import jax
import pytest

from jaxrts import InputError, backend
from jaxrts.cli import app, main
from jaxrts.interop import distribution

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LONG_FILES = {f"test_{name}" for name in ("examples", "manual", "devices", "study", "real_games")}


@pytest.fixture(scope="session")
def shared_data():
    """Maps, traces and outcomes of the Java engine, which are kept beside the checkout."""
    if not SHARED_DATA.is_dir():
        missing("the Java engine's maps and traces are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def java():
    """The Java engine's folder, which pip fetches into the user's cache."""
    try:
        distribution.jdk_program("javac")
        return distribution.engine()
    except InputError as error:
        missing(str(error))


@pytest.fixture(scope="session")
def chromium():
    names = "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None) or missing(
        "Chromium is not on the PATH"
    )


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(app, "use_compile_cache", lambda: None)
    return lambda *args: (main(list(map(str, args))), *capsys.readouterr())


@pytest.fixture(scope="module")
def unoptimised():
    """Compiles several times as fast, for tiny games. The rules' tests never use it."""
    plain = ("xla_backend_optimization_level", 0), ("xla_cpu_use_fusion_emitters", False)
    with pytest.MonkeyPatch.context() as patch:
        if jax.__version_info__ < (0, 11):  # JAX 0.12 lacks the second option.
            patch.setattr(backend, "_CPU_OPTIONS", backend._CPU_OPTIONS + plain)
        yield


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests share their compiled programs, so one worker takes them all."""
    from xdist.scheduler import LoadFileScheduling

    config.option.loadscopereorder = False
    return LoadFileScheduling(config, log)


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in LONG_FILES)
