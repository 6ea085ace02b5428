from stsg.adaptor._chart import Chart

class DenseFill:
    def __init__(self, chart: Chart) -> None: ...
