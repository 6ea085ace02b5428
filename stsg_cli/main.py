"""The entry point: runs a command, and turns failures into one message."""

import gc
import logging
import os
import signal
import sys

from corpora.errors import StsgError
from stsg_cli.commands import run
from stsg_cli.signals import stop_on_signals


def main() -> None:
    stop_on_signals()
    # Idle threads of OpenBLAS would spin for a tenth of a second, once NumPy is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    gc.set_threshold(20_000)  # imports and vocabularies make many objects, and little garbage
    logging.basicConfig(format="stsg: warning: %(message)s")
    try:
        try:
            sys.exit(run(sys.argv[1:]))
        finally:
            gc.freeze()  # or the interpreter searches every object for cycles as it exits
            _flush_results()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        sys.exit(1)
    except StsgError as error:
        sys.exit(f"stsg: error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        parts = [f"{place}{error.strerror or error}", *getattr(error, "__notes__", ())]
        sys.exit(f"stsg: error: {'. '.join(parts)}")
    except MemoryError:
        sys.exit("stsg: error: out of memory")


def _flush_results() -> None:
    """Left to the interpreter's exit, a closed pipe or a full disk would print an exception."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
