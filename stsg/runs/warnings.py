"""Gathers the warnings that are logged during a job, for its report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES = ("corpora", "stsg", "decoder_io", "extract")


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.open: dict[object, list[str]] = {}  # a list for each job that is running

    def emit(self, record: logging.LogRecord) -> None:
        for messages in list(self.open.values()):
            if record.getMessage() not in messages:
                messages.append(record.getMessage())
        # Python prints a warning by itself only if no handler is listening.
        own = logging.getLogger(record.name.partition(".")[0]).handlers
        if own == [self] and not logging.root.handlers and logging.lastResort:
            logging.lastResort.handle(record)


_COLLECTOR = _Collector()


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    for package in _PACKAGES:
        logging.getLogger(package).addHandler(_COLLECTOR)
    job = object()
    try:
        yield _COLLECTOR.open.setdefault(job, [])
    finally:
        del _COLLECTOR.open[job]
