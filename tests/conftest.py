import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Maps, traces and outcomes of the Java engine, which are kept beside the checkout."""
    if not SHARED_DATA.is_dir():
        reason = "the Java engine's maps and traces are not in ../shared/data"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED_DATA


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests share their compiled programs, so one worker takes them all."""
    from xdist.scheduler import LoadFileScheduling

    return LoadFileScheduling(config, log)
