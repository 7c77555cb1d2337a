import importlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


@pytest.fixture
def import_script(monkeypatch):
    """Imports a file of scripts/ by name, and undoes what it does to the environment."""
    monkeypatch.syspath_prepend(SCRIPTS)
    with mock.patch.dict(os.environ):
        yield importlib.import_module


@pytest.fixture
def run_with_cuda():
    """Runs a script that needs the CUDA packages, with any card hidden, and gives its output."""
    if not importlib.util.find_spec("jax_cuda13_plugin"):
        # Also in CI, which does not install these gigabytes.
        pytest.skip("the CUDA packages, of the extra `cuda`, are not installed")

    def run(name, *arguments):
        command = [sys.executable, SCRIPTS / name, *arguments]
        environment = os.environ | {"JAX_PLATFORMS": "cpu"}
        return subprocess.check_output(command, env=environment, text=True)

    return run
