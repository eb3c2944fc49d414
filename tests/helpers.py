"""Running the command as a user does, and writing small fixtures by hand."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from click.testing import CliRunner

from baseline.backends import CaseGraph, Node
from baseline.cli.main import commands

ROOT = Path(__file__).resolve().parents[1]
BASELINE = [sys.executable, "-m", "baseline"]
HOSTILE = "</script><img src=x onerror=alert(1)> ]]> [bold]&\"' {{script}} \x1b[2J\x00\ud800"


def baseline(*arguments, cwd=ROOT, env=None):
    """Run the command in a subprocess, and check that it prints no traceback."""
    done = subprocess.run(
        [*BASELINE, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=env, timeout=600
    )
    done.text = done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.text
    return done


def invoke(*arguments):
    """Run the command in this process, which is much quicker than `baseline`."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        done = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    finally:
        signal.signal(signal.SIGINT, handler)
    return SimpleNamespace(returncode=done.exit_code, stdout=done.stdout, stderr=done.stderr, text=done.output)


def validate(tmp_path, *arguments, **keywords):
    """Run `validate`, and return the finished process with its JSON `report` and each case's status in `statuses`."""
    path = tmp_path / "report.out"
    done = (baseline if keywords else invoke)("validate", *arguments, "--json", path, **keywords)
    done.report = json.loads(path.read_text())
    done.statuses = [case["status"] for case in done.report["cases"]]
    return done


def tensor(data, data_type="float32", shape=None, **more):
    """Return a tensor as a fixture holds it."""
    return {
        "descriptor": {"dataType": data_type, "shape": [len(data)] if shape is None else shape},
        "data": data,
        **more,
    }


def case(name="negate", given=(1, 2), expected=(-1, -2), operator="neg", options=None, **more):
    """Return a fixture case with one unary operator. By default it is a correct `neg`."""
    arguments = [{"input": "x"}] + ([{"options": options}] if options else [])
    graph = {
        "inputs": {"x": tensor(list(given))},
        "operators": [{"name": operator, "arguments": arguments, "outputs": "y"}],
        "expectedOutputs": {"y": tensor(list(expected))},
    }
    return {"name": name, "graph": graph, "tolerance": {"metricType": "ULP", "value": 0}, **more}


def write_cases(tmp_path, *cases, name="cases.json"):
    """Write cases to a fixture file, and return its path."""
    path = tmp_path / name
    path.write_text(json.dumps({"formatVersion": 1, "cases": cases}, indent=1))
    return path


def python_command(script, *arguments):
    """Return the --command that runs one of this repository's scripts."""
    return shlex.join([sys.executable, str(ROOT / script), *map(str, arguments)])


def scripted(*rules):
    """Return the options that choose tests/scripted.py as the backend, with these rules."""
    return "--command", shlex.join([sys.executable, "-S", str(ROOT / "tests/scripted.py"), *rules])


def f32(values):
    return np.array(values, "float32")


def f16(values):
    return np.array(values, "float16")


def u8(values):
    return np.array(values, "uint8")


def graph_of(operator, constant=False, **arguments):
    """Return a graph of one node. Each array among `arguments` becomes an input."""
    inputs = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    node = Node(operator, arguments | {name: name for name in inputs}, ("y",))
    return CaseGraph(inputs, frozenset(inputs if constant else ()), [node], ["y"])
