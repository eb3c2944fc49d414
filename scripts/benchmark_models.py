"""Time `baseline model` on ONNX Runtime, beside Polygraphy comparing all tensors of the same model on the same inputs.

Polygraphy runs the model twice in ONNX Runtime, which is its cheapest comparison. It must be importable, and is left
out if it is not. Run this on a machine that is otherwise idle.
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
from typing import NamedTuple

_LOADER = "import numpy\n\ndef load_data():\n    yield dict(numpy.load({path!r}))\n"
_POLYGRAPHY = "import sys; from polygraphy.tools import main; sys.exit(main())"


class Usage(NamedTuple):
    """What one command took. The memory is that of the largest among it and its child processes."""

    status: int
    seconds: float
    cpu_seconds: float
    mebibytes: int


def measure(*arguments: str | Path) -> Usage:
    """Run Python with these arguments, and discard what it prints."""
    start, environment = time.monotonic(), os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    child = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return Usage(child.returncode, time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10)


def row(model: Path, inputs: Path, folder: Path) -> list[object]:
    """Return the cells of one model's row."""
    report, loader = folder / "report.json", folder / "loader.py"
    ours = measure("-m", "baseline", "model", model, "--inputs", inputs, "--backend", "onnxruntime", "--json", report)
    if ours.status not in (0, 1):
        raise SystemExit(f"baseline model {model} --inputs {inputs} ended with status {ours.status}")
    summary = json.loads(report.read_text())["summary"]
    layers = ", ".join(f"{count} {status}" for status, count in summary.items() if count)
    cells: list[object] = [model, layers, f"{ours.seconds:.1f}", f"{ours.cpu_seconds:.1f}", ours.mebibytes]
    if not find_spec("polygraphy"):
        return cells
    loader.write_text(_LOADER.format(path=str(inputs)))
    options = "--onnxrt", "--onnxrt", "--onnx-outputs", "mark", "all", "--data-loader-script", loader
    theirs = measure("-c", _POLYGRAPHY, "run", model, *options)
    times = f"{theirs.seconds:.1f}", f"{theirs.cpu_seconds:.1f}", f"{ours.seconds / theirs.seconds:.2f}"
    return [*cells, *times, theirs.status]


def main() -> None:
    """Print a Markdown table with a row for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="MODEL.onnx INPUTS.npz")
    paths = parser.parse_args().paths
    if len(paths) % 2:
        parser.error("give an .npz file of inputs after each model")
    print("| Model | Layers | Seconds | CPU | MiB | Polygraphy's seconds | Its CPU | Ratio | Its exit status |")
    with tempfile.TemporaryDirectory() as folder:
        for model, inputs in zip(paths[::2], paths[1::2]):
            print("|", " | ".join(map(str, row(model, inputs, Path(folder)))), "|", flush=True)


if __name__ == "__main__":
    main()
