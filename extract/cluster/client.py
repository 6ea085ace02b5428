"""Dask's client. Importing this module needs the `cluster` extra."""

from typing import Any

import distributed


class Client(distributed.Client):  # type: ignore[misc]
    """It leaves nothing running if it cannot connect.

    Dask's own keeps its thread, and may stay half open until it is collected. If that falls while
    the next client starts, each waits for the other, and the new one fails.
    """

    def start(self, **options: Any) -> None:
        try:
            super().start(**options)
        except BaseException:
            self.close()
            self._loop_runner.stop()  # `close` skips this once Dask has given up by itself
            raise
