from collections.abc import Sequence

from stsg.adaptor._chart import Chart
from stsg.adaptor._yields import Yields

class DenseFill:
    def __init__(self, chart: Chart) -> None: ...
    def log_total(self, tokens: Sequence[int], yields: Yields) -> tuple[float, bool]: ...
