import gc
import os
import shutil
import subprocess
from pathlib import Path

import jax
import pytest
from jax._src import compiler

from jaxrts import InputError
from jaxrts.arena.engine_archive import cached
from jaxrts.cli import main
from jaxrts.compute import backend, internals
from jaxrts.games.microrts import MicroRTS
from jaxrts.interop import distribution

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MICRORTS = "https://github.com/Farama-Foundation/MicroRTS"
MICRORTS_COMMIT = "72f2fd94039adf3323f4591947e98661a572f927"
LONG_FILES = "examples", "manual", "tutorials", "devices", "gpu", "expert", "settings", "bounds"
KERNEL_FILES = "any_pytree", "search_agents", "environment"
UNOPTIMISED = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
XLA_FLAGS = os.environ.get("XLA_FLAGS", "")
CPU_OPTIONS, COMPILE_OPTIONS = internals.cpu_options, compiler.get_compile_options

gc.set_threshold(50_000)  # Tracing makes many objects, and few of them are garbage.


@pytest.fixture(scope="session")
def shared_data():
    """Recorded traces, outcomes and other samples, which are kept beside the checkout."""
    if not SHARED_DATA.is_dir():
        missing("../shared/data is absent, and these samples are nowhere else")
    return SHARED_DATA


@pytest.fixture(scope="session")
def official_maps():
    """The files of microRTS's own maps, from beside the checkout or else from the archive."""
    if SHARED_DATA.is_dir():
        return sorted((SHARED_DATA / "maps").rglob("*.xml"))
    try:
        found = sorted((distribution.engine() / "maps").rglob("*.xml"))
    except InputError as error:
        missing(f"../shared/data is absent, and {error}")
    return [path for path in found if path.stem != "melee4x4Mixed2"]  # In an obsolete format.


@pytest.fixture(scope="session")
def java_traces():
    """A folder of the Java engine's traces, and how many it holds.

    They come from beside the checkout or else, since the archive has none, from microRTS's
    repository, which git fetches into the user's cache.
    """
    if SHARED_DATA.is_dir():
        return SHARED_DATA / "traces", 232

    def fetch(folder):
        for step in (
            ["init"],
            ["remote", "add", "origin", MICRORTS],
            ["fetch", "--depth=1", "--filter=blob:none", "origin", MICRORTS_COMMIT],
            ["checkout", MICRORTS_COMMIT, "--", "data/traces"],
        ):
            subprocess.run(["git", *step], cwd=folder, check=True, capture_output=True, timeout=600)

    try:
        return cached(f"traces-{MICRORTS_COMMIT[:12]}", fetch) / "data" / "traces", 280
    except (InputError, subprocess.SubprocessError) as error:
        missing(f"../shared/data is absent, and git could not fetch microRTS's traces: {error}")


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


@pytest.fixture(scope="session", autouse=True)
def unoptimised():
    """Has XLA compile about five times as fast, and its programs run about 15 times as slowly."""

    def compile_options(*args, env_options_overrides=None, **others):
        own = (env_options_overrides or {}) | UNOPTIMISED
        return COMPILE_OPTIONS(*args, env_options_overrides=own, **others)

    with pytest.MonkeyPatch.context() as patch:
        if jax.__version_info__ < (0, 11) and backend.on_cpu():  # JAX 0.12 lacks an option.
            # The first keeps these programs apart from the optimised ones of `backend.jit`.
            patch.setattr(internals, "cpu_options", (CPU_OPTIONS() | UNOPTIMISED).copy)
            patch.setattr(compiler, "get_compile_options", compile_options)
            flags = [f"--{name}={str(value).lower()}" for name, value in UNOPTIMISED.items()]
            patch.setenv("XLA_FLAGS", " ".join(flags), prepend=" ")  # For child processes.
        yield


@pytest.fixture
def optimised(monkeypatch):
    """Has a test, and the processes that it starts, compile as users do."""
    monkeypatch.setattr(internals, "cpu_options", CPU_OPTIONS)
    monkeypatch.setattr(compiler, "get_compile_options", COMPILE_OPTIONS)
    monkeypatch.setenv("XLA_FLAGS", XLA_FLAGS)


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
    """Puts first the longest files, and files that compile different kernels.

    Then no worker is left alone with a long file at the end, or waits for another's kernel.
    """
    names = [f"test_{name}" for name in (*KERNEL_FILES, *LONG_FILES)]
    items.sort(key=lambda item: item.path.stem not in names)
