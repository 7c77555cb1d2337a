"""Ctrl-C ends a real process quietly, even one that would never come back from XLA."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal"),
]

PROGRAM = """
import signal, sys, threading, time
import jax
from jaxrts.compute import backend
from jaxrts.io import programs
from jaxrts.cli import app, main

signal.signal(signal.SIGINT, signal.default_int_handler)  # The tests may run in the background.

def ready(*_):
    print("ready", flush=True)

def for_ever(*_):
    loop = jax.jit(lambda x: jax.lax.while_loop(lambda x: x > 0, lambda x: x * x, x))
    loop(0.0).block_until_ready()
    threading.Timer(0.3, ready).start()
    loop(1.0).block_until_ready()

def in_a_worker():
    list(backend.spread(for_ever, [0]))

def with_children():
    stubborn = [sys.executable, "-c", "import time; time.sleep(600)"]
    with programs.started(stubborn), programs.started(stubborn), programs.started(stubborn):
        for_ever()

def unsaved():
    from jaxrts import store
    store.journal.SECONDS_BETWEEN_SAVES = 600
    with store.open_run(sys.argv[2], "count", {}) as run, store.Journal(run, "count.json") as kept:
        kept.checkpoint(7)
        ready()
        time.sleep(600)

def in_a_callback():
    class Slow:
        def __del__(self):
            ready()
            time.sleep(600)
    Slow()  # Python drops an exception raised here.
    time.sleep(600)

app.run = lambda args: globals()[args[0]]()
sys.exit(main())
"""


def interrupted(*args, by=signal.SIGINT):
    """The status and stderr. Children share the pipe, so it closes only when all have ended."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *args], **pipes) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            process.send_signal(by)
            _, err = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, err


@pytest.mark.parametrize("work", ["for_ever", "in_a_worker", "with_children", "in_a_callback"])
def test_work_that_cannot_be_interrupted_is_ended(work):
    assert interrupted("-c", PROGRAM, work) == (130, "")


@pytest.mark.parametrize("work", ["for_ever", "with_children"])
def test_sigterm_ends_it_too(work):
    assert interrupted("-c", PROGRAM, work, by=signal.SIGTERM) == (143, "")


def test_sigterm_saves_the_progress(tmp_path):
    assert interrupted("-c", PROGRAM, "unsaved", tmp_path, by=signal.SIGTERM) == (143, "")
    assert (tmp_path / "count.json").read_text().strip() == "7"


def test_a_command_ends_quietly():
    program = PROGRAM.replace("app.run =", "unused =")
    assert interrupted("-c", program, "serve", "biased", "--port", "0") == (130, "")
