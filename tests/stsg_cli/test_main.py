import subprocess
import sys


def test_version(stsg):
    assert stsg("--version").stdout.startswith("stsg 0.")


def test_help_loads_no_heavy_library():
    script = "import sys, stsg_cli.main as m; m.run(['tune', '-h']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "nltk", "scipy", "pyarrow", "matplotlib", "rich"} & set(loaded)
