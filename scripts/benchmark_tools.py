"""Measure the time and memory of the test runner, the suite generator and the fuzzer.

The exit status is 1 if any of them misses its target. Name benchmarks as arguments to run only those.
docs/results/performance.md and docs/results/validation-speed.md have the targets and the results.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import baseline
from baseline.backends.catalog import launch_backend
from baseline.backends.interface import usable_cores
from baseline.fixtures.reading import core_suite, read_entries
from baseline.fixtures.writing import write_fixture
from baseline.fuzz.graphs import random_case
from baseline.fuzz.support import Support
from baseline.report.run import Run
from baseline.validate.parallel import run_all
from baseline.validate.runner import Runner
from baseline.validate.selection import Selection

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
VALIDATE_ONNX_RUNTIME = "-m", "baseline", "validate", "--backend", "onnxruntime"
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
        seconds, megabytes = measure("generate", "--jobs", "1", "--suite", suite, "--out", str(folder / suite))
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


def wall_seconds(*arguments: str | Path, repeats: int = 1) -> float:
    """Run Python with these arguments, and return the least wall-clock time. A failing case is not an error here."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            sys.exit(f"python {' '.join(map(str, arguments))} failed:\n{done.stderr}")
    return min(times)


def benchmark_core_suite(folder: Path) -> bool:
    """Time the core suite on ONNX Runtime. Return whether a case takes at most 0.7 x its time in the plain runner."""
    tests, example = folder / "onnx", Path(__file__).resolve().parents[1] / "examples" / "onnx_runner.py"
    wall_seconds("-m", "baseline", "export-onnx", "--out", tests)
    plain = wall_seconds(example, tests) / len(list(tests.glob("test_*")))
    print(f"examples/onnx_runner.py: {1000 * plain:.2f} ms a case")
    for options in (["--jobs", "1"], []):
        seconds = wall_seconds(*VALIDATE_ONNX_RUNTIME, *options)
        ratio = seconds / Selection.of(()).count() / plain
        print(f"  validate {' '.join(options) or 'by default'}: {seconds:.1f} s, for each case {ratio:.2f} x that")
    return ratio <= 0.7


def benchmark_one_case() -> bool:
    """Time one --case on ONNX Runtime. Return whether it takes at most 4 x the import of the engine."""
    imports = wall_seconds("-c", "import onnx, onnxruntime", repeats=5)
    seconds = wall_seconds(*VALIDATE_ONNX_RUNTIME, "--case", "softplus float32 rank-2", repeats=5)
    print(f"one --case: {seconds:.2f} s, {seconds / imports:.1f} x importing onnx and onnxruntime ({imports:.2f} s)")
    return seconds <= 4 * imports


def benchmark_main_process() -> bool:
    """Run the core suite on 16 workers. Return whether the main process needs under a sixteenth of their CPU time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.process_time()
    selection = Selection.of(())
    total = selection.count()
    with Runner(launch_backend("onnxruntime")) as runner, Run("onnxruntime") as run:
        with closing(run_all(runner, selection, total, 16)) as results:
            for result in results:
                run.add(result)
        own, after = time.process_time() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    workers = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    each = f"{1000 * own / total:.3f} ms of CPU a case, against {1000 * workers / total:.2f} ms in the workers"
    print(f"main process with 16 workers: {each}: 1 to {workers / own:.0f}")
    return workers > 16 * own


def benchmark_cores(folder: Path) -> bool:
    """Time `generate` and `fuzz` on one core and on all. Return whether their files agree and `generate` scales."""
    met, cores = True, usable_cores()
    for command in (["generate"], ["fuzz", "--backend", "onnxruntime"]):
        one, many = folder / f"{command[0]}-one", folder / f"{command[0]}-many"
        alone = wall_seconds("-m", "baseline", *command, "--out", one, "--jobs", "1")
        speed_up = alone / wall_seconds("-m", "baseline", *command, "--out", many)
        first, second = ({path.name: path.read_bytes() for path in out.glob("*.json")} for out in (one, many))
        files = "the same files" if first == second else "OTHER FILES"
        print(f"{command[0]}: {alone:.1f} s on one core, {speed_up:.2f} x as fast on {cores}, with {files}")
        met = met and first == second and (command[0] == "fuzz" or speed_up >= 0.8 * min(cores, 8))
    return met


def main() -> int:
    """Run the benchmarks that the arguments name, or all of them, and return the exit status."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        benchmarks: dict[str, Callable[[], bool]] = {
            "runner": partial(benchmark_runner, folder),
            "binary": partial(benchmark_binary_tensors, folder),
            "generator": partial(benchmark_generator, folder),
            "fuzzer": benchmark_fuzzer,
            "core-suite": partial(benchmark_core_suite, folder),
            "one-case": benchmark_one_case,
            "main-process": benchmark_main_process,
            "cores": partial(benchmark_cores, folder),
        }
        if not benchmarks.keys() >= set(sys.argv[1:]):
            sys.exit(f"choose from {', '.join(benchmarks)}")
        met = [benchmarks[chosen]() for chosen in sys.argv[1:] or benchmarks]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
