"""Ends the command soon after Ctrl-C or SIGTERM, whatever it is doing."""

import os
import signal
import sys
import threading
import time

_SECONDS_TO_UNWIND = 1.2
_SHOW_CURSOR = b"\x1b[?25h"


def stop_on_signals() -> None:
    """The command first unwinds, and cleans up. If a kernel or a thread holds that up, it exits.

    That is safe, since every output is written so as to survive SIGKILL.
    """
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    # Python's handlers wait for the main thread, but this pipe is written to at once.
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    threading.Thread(target=_exit_after_signal, args=[reading], daemon=True).start()


def _exit_after_signal(pipe: int) -> None:
    while (number := os.read(pipe, 1)[0]) not in (signal.SIGINT, signal.SIGTERM):
        continue
    time.sleep(_SECONDS_TO_UNWIND)
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)  # a progress bar hides it
    os._exit(128 + number)
