"""The kernel's tests again, with every index checked. A violation ends the process."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from jaxrts.compute.library import BOUNDS_CHECKS
from tests.games.microrts.kernel.cases import assert_identical, everything

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[4]
EVERYTHING = """
import pickle, sys
from tests.games.microrts.kernel.cases import everything
pickle.dump(everything(), sys.stdout.buffer)
"""


def checked(*arguments):
    environment = os.environ | {BOUNDS_CHECKS: "1"}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True)
    assert done.returncode == 0, (done.stdout[-3000:] + done.stderr).decode(errors="replace")
    return done.stdout


def test_every_case_stays_in_bounds_and_gives_the_same():
    assert_identical(pickle.loads(checked("-c", EVERYTHING)), everything())


def test_bad_input_stays_in_bounds():
    file = Path(__file__).with_name("test_bad_input.py")
    options = "-q", "-m", "slow or not slow", "-p", "no:cacheprovider"
    assert b" passed" in checked("-m", "pytest", *options, str(file))
