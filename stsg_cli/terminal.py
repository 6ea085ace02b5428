"""Results on standard output; progress on standard error, as bars or as lines in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from stsg.runs.progress import Progress

_SECONDS_BETWEEN_LINES = 5.0


def print_lines(lines: Iterable[str]) -> None:
    """In UTF-8, as in every file that stsg writes, whatever the locale."""
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
    sys.stdout.buffer.flush()


class _Log:
    """A line as each stage starts and ends, and every few seconds between."""

    def __init__(self) -> None:
        self._stage = ""
        self._start = (0.0, 0)
        self._printed = 0.0

    def __call__(self, stage: str, done: int, total: int | None, note: str = "") -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._start = stage, (now, done)
        elif done != total and now - self._printed < _SECONDS_BETWEEN_LINES:
            return
        self._printed = now
        started, done_at_start = self._start
        parts = [f"{done}/{total}" if total else str(done or ""), note]
        if total and done_at_start < done < total:
            left = (now - started) * (total - done) / (done - done_at_start)
            parts.append(f"{timedelta(seconds=round(left))} left")
        print(": ".join(filter(None, [stage, ", ".join(filter(None, parts))])), file=sys.stderr)


@contextmanager
def progress_display(quiet: bool = False) -> Iterator[Progress]:
    """The callback to hand to a job."""
    if quiet:
        from stsg.runs.progress import silent

        yield silent
    elif sys.stderr.isatty():
        with _bars() as progress:
            yield progress
    else:
        yield _Log()


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress as rich
    from rich.console import Console

    display = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(elapsed_when_finished=True),
        rich.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
    )

    def close_open_ended() -> None:
        if display.tasks and display.tasks[-1].total is None:
            display.update(display.tasks[-1].id, total=1, completed=1)

    def progress(stage: str, done: int, total: int | None, note: str = "") -> None:
        if not display.tasks or display.tasks[-1].description != stage:
            close_open_ended()
            display.add_task(stage, total=total, completed=done, note=note)
        display.update(display.tasks[-1].id, completed=done, total=total, note=note)

    with display:
        yield progress
        close_open_ended()
