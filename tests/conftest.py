import os
import shutil
from pathlib import Path

import jax
import pytest

from jaxrts import InputError
from jaxrts.cli import main
from jaxrts.compute import backend, internals
from jaxrts.games.microrts import MicroRTS
from jaxrts.interop import distribution

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LONG_FILES = {
    f"test_{name}" for name in ("examples", "manual", "devices", "study", "real_games", "bounds")
}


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
    monkeypatch.setattr(backend, "use_compile_cache", lambda: None)
    return lambda *args: (main(list(map(str, args))), *capsys.readouterr())


@pytest.fixture(scope="module")
def unoptimised():
    """Compiles several times as fast, for tiny games. The rules' tests never use it."""
    plain = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
    with pytest.MonkeyPatch.context() as patch:
        if jax.__version_info__ < (0, 11):  # JAX 0.12 lacks the second option.
            patch.setattr(internals, "cpu_options", (internals.cpu_options() | plain).copy)
        yield


@pytest.fixture(scope="module", params=["kernel", pytest.param("arrays", marks=pytest.mark.slow)])
def either_engine(request):
    """Runs a file's tests twice, with every `MicroRTS` on one engine and then on the other."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "arrays":
            patch.setattr(MicroRTS, "_kernel", property(lambda game: None))
        jax.clear_caches()  # To `jit`, a game is the same on both.
        yield request.param
    jax.clear_caches()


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
