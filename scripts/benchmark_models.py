"""Time `baseline model` on ONNX Runtime, beside Polygraphy comparing all tensors of the same model on the same inputs.

Polygraphy runs the model twice in ONNX Runtime, which is its cheapest comparison. It must be importable, and is left
out if it is not. The two commands take turns, and the medians are printed. Run this on a Linux machine that is
otherwise idle.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

_LOADER = "import numpy\n\ndef load_data():\n    yield dict(numpy.load({path!r}))\n"
# Runs a module's `main`, and then writes the peak memory of its own process, in KiB, to the file that is named first.
_MAIN = """
import atexit, pathlib, resource, sys
peak = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: peak.write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)))
from {module} import main
sys.exit(main())
"""


class Usage(NamedTuple):
    """What one command took. The CPU time includes that of its child processes, and the memory does not."""

    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure(module: str, arguments: list[str | Path], folder: Path) -> Usage:
    """Run a module's command line, and discard what it prints. Its exit status must be 0 or 1."""
    start, environment, peak = time.monotonic(), os.environ | {"ORT_DISABLE_TELEMETRY": "1"}, folder / "peak"
    argv = [sys.executable, "-c", _MAIN.format(module=module), peak, *arguments]
    child = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        raise SystemExit(f"{module} {arguments[0]} {arguments[1]} ended with status {child.returncode}")
    return Usage(time.monotonic() - start, usage.ru_utime + usage.ru_stime, int(peak.read_text()) / 1024)


def row(model: Path, inputs: Path, repeats: int, folder: Path) -> list[object]:
    """Return the cells of one model's row."""
    report, loader = folder / "report.json", folder / "loader.py"
    loader.write_text(_LOADER.format(path=str(inputs)))
    commands: dict[str, list[str | Path]] = {
        "baseline.cli": ["model", model, "--inputs", inputs, "--backend", "onnxruntime", "--json", report]
    }
    if find_spec("polygraphy"):
        options = "--onnxrt", "--onnxrt", "--onnx-outputs", "mark", "all", "--data-loader-script", loader
        commands["polygraphy.tools"] = ["run", model, *options]
    rounds = [[measure(*command, folder) for command in commands.items()] for _ in range(repeats)]
    medians = [Usage(*map(median, zip(*runs))) for runs in zip(*rounds)]
    summary = json.loads(report.read_text())["summary"]
    cells: list[object] = [model, ", ".join(f"{count} {status}" for status, count in summary.items() if count)]
    for usage in medians:
        cells += [f"{usage.seconds:.1f}", f"{usage.cpu_seconds:.1f}", f"{usage.mebibytes:.0f}"]
    if ratios := sorted(each[0].seconds / each[1].seconds for each in rounds if each[1:]):
        cells.append(f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")
    return cells


def main() -> None:
    """Print a Markdown table with a row for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="MODEL.onnx INPUTS.npz")
    parser.add_argument("--repeats", type=int, default=3, help="how often each command runs")
    arguments = parser.parse_args()
    if len(arguments.paths) % 2:
        parser.error("give an .npz file of inputs after each model")
    print("| Model | Layers | Seconds | CPU | MiB | Polygraphy's seconds | Its CPU | Its MiB | Ratio of seconds |")
    with tempfile.TemporaryDirectory() as folder:
        for model, inputs in zip(arguments.paths[::2], arguments.paths[1::2]):
            print("|", " | ".join(map(str, row(model, inputs, arguments.repeats, Path(folder)))), "|", flush=True)


if __name__ == "__main__":
    main()
