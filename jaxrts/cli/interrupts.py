"""Ending the process soon after Ctrl-C or SIGTERM, whatever its threads are doing.

Python raises `KeyboardInterrupt` only once the main thread is back from native code, and then
waits for the other threads. Either can take minutes while XLA compiles or plays.
"""

import atexit
import os
import signal
import socket
import sys
import threading
import time
from typing import NoReturn

from jaxrts.io import programs

INTERRUPTED = 130
_SECONDS_TO_UNWIND = 1.25
_USUAL_HANDLERS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


def end_soon_after_signal() -> None:
    """From now on, either signal leaves the program a moment to unwind, and then ends it silently.

    Unwinding saves the progress. Stored files are whole or absent at every moment, so nothing needs
    longer. A signal that is ignored, as Ctrl-C is by a shell's background jobs, or that has its own
    handler, is left as it is. The exit status is 128 plus the signal's number.
    """
    ours = {
        number for number, usual in _USUAL_HANDLERS.items() if signal.getsignal(number) is usual
    }
    if not ours or threading.current_thread() is not threading.main_thread():
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    received: list[int] = []

    def watch() -> None:
        with reader, writer:
            while (number := reader.recv(1)[0]) not in ours:
                pass
            time.sleep(_SECONDS_TO_UNWIND)
            _leave(number)

    def interrupt(number: int, _: object) -> None:
        if received:
            return
        received.append(number)
        # Callbacks, imports and threads would report the interruption as errors of their own.
        sys.excepthook = sys.unraisablehook = threading.excepthook = _ignore
        raise KeyboardInterrupt

    # This runs after later libraries' handlers, and before their destructors, which can block.
    atexit.register(lambda: received and _leave(received[0]))
    signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=watch, daemon=True).start()
    for number in ours:
        signal.signal(number, interrupt)


def _ignore(*_: object) -> None:
    pass


def _leave(signal_number: int) -> NoReturn:
    programs.kill_children()
    os._exit(128 + signal_number)
