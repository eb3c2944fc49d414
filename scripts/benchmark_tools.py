"""Measure the time and memory of the test runner, the suite generator and the fuzzer.

The exit status is 1 if any of them misses its target. docs/results/performance.md has the targets and the results.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import baseline
from baseline.backends.catalog import launch_backend
from baseline.fixtures.reading import core_suite, read_entries
from baseline.fixtures.writing import write_fixture
from baseline.fuzz.graphs import random_case
from baseline.fuzz.support import Support
from baseline.validate.runner import Runner

# This backend returns its input, which is right for `identity`. Nearly all of the measured time is then the runner's.
ECHO_BACKEND = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], "outputs": {"y": request["graph"]["inputs"]["x"]}}), flush=True)
"""


def measure(*arguments: str) -> tuple[float, float]:
    """Run one `baseline` command, and return its wall-clock seconds and peak memory in megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "baseline", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"baseline {' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def benchmark_runner(folder: Path) -> bool:
    """Time `validate` on many small cases. Return whether each takes under 1 ms and memory use stays flat."""
    entries = read_entries(core_suite() / "identity.json")
    small = [
        e.raw for e in entries if "tolerance" in e.raw and e.operator_names == ["identity"] and "graph" not in e.name
    ]
    (folder / "echo.py").write_text(ECHO_BACKEND)
    command = f'"{sys.executable}" "{folder / "echo.py"}"'
    reports = [f"--{kind}={folder / 'report'}.{kind}" for kind in ("json", "junit", "html")]
    costs, peaks = [], []
    for count in (10_000, 100_000):
        path = folder / f"{count}.json"
        write_fixture(path, (case | {"name": str(i)} for i, case in enumerate(islice(cycle(small), count))), {})
        seconds, megabytes = measure("validate", str(path), "--command", command, *reports)
        start = time.perf_counter()
        with path.open() as file:
            for line in islice(file, 1, count + 1):
                json.loads(line.rstrip(",\n"))
        ratio = seconds / (time.perf_counter() - start)
        costs.append(1000 * seconds / count)
        peaks.append(megabytes)
        print(f"validate, {count:,} cases: {costs[-1]:.2f} ms a case ({ratio:.0f} x parsing it), {megabytes:.0f} MB")
    print(f"  memory at 100,000 cases: {peaks[1] / peaks[0]:.2f} x that at 10,000")
    return max(costs) < 1 and peaks[1] < 1.1 * peaks[0]


def benchmark_binary_tensors(folder: Path) -> bool:
    """Store and validate a 50 MB `matmul` case. Return whether its files are compact and the runner is quick."""
    random, builder, path = np.random.default_rng(0), baseline.GraphBuilder(), folder / "binary.json"
    x, weights = (random.standard_normal(shape, np.float32) for shape in ((24_000, 256), (256, 256)))
    graph = builder.build({"y": builder.matmul(builder.input("x", "float32", x.shape), builder.constant(weights))})
    baseline.write_cases(path, [baseline.make_case("product", graph, {"x": x})])
    raw = 2 * x.nbytes + weights.nbytes
    ratio = sum(file.stat().st_size for file in (path, *path.with_suffix(".tensors").iterdir())) / raw
    with Runner(launch_backend("reference")) as runner:
        start = time.process_time()
        status = runner.run(next(read_entries(path)))["status"]
        seconds = time.process_time() - start
    print(
        f"binary, {raw / 1e6:.0f} MB: stored in {ratio:.3f} x that; {status} after {seconds:.2f} s of the runner's CPU"
    )
    return ratio <= 1.1 and seconds < 1 and status == "pass"


def benchmark_generator(folder: Path) -> bool:
    """Generate the core and full suites. Return whether their sizes and the core suite's time meet the targets."""
    results = {}
    for suite in ("core", "full"):
        seconds, megabytes = measure("generate", "--suite", suite, "--out", str(folder / suite))
        files = list((folder / suite).glob("*.json"))
        size = sum(file.stat().st_size for file in (folder / suite).rglob("*.*")) / 1e6
        cases = sum(1 for file in files for _ in read_entries(file))
        results[suite] = seconds, size, cases
        print(f"generate {suite}: {cases:,} cases, {size:.1f} MB, {seconds:.0f} s, peak {megabytes:.0f} MB")
    return results["core"][0] < 45 and results["core"][1] < 20 and results["full"][2] >= 5 * results["core"][2]


def benchmark_fuzzer(count: int = 2000) -> bool:
    """Time the generation of random cases with their expected values. Return whether 200 are made per second."""
    support, start = Support(), time.process_time()
    graphs = [case.graph for index in range(count) if (case := random_case(0, index, frozenset(), support))]
    built = time.process_time()
    for graph in graphs:
        graph.reference_outputs()
    rate, ratio = count / (built - start), (built - start) / (time.process_time() - built)
    print(f"fuzz: {rate:.0f} graphs a second built, evaluated and bounded ({ratio:.1f} x evaluating them alone)")
    return rate >= 200


def main() -> int:
    """Run every benchmark, and return the exit status."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = [
            benchmark_runner(folder),
            benchmark_binary_tensors(folder),
            benchmark_generator(folder),
            benchmark_fuzzer(),
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
