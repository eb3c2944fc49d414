"""Time the reference on the layers of real models, against plain NumPy in float64. Exit with 1 if a target is missed.

Times are the CPU time of one thread. The calls that are compared run in alternation, and the best time of each counts,
so that the ratios stay steady on a busy machine.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import argparse
import math
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from operator_speed import plain_numpy
from operator_speed.data import HOSTILE, MAGNITUDES, STRUCTURED, Data, Fill, normal
from operator_speed.layers import Block, Layer, Resize, blocks, layers

import baseline
from baseline.core.data_types import is_float_array
from baseline.ops import find_operator

Call = Callable[[], Any]

# Of the reference's time to NumPy's: the geometric mean in each data type, and the worst layer.
MAX_MEAN_RATIOS, MAX_RATIO = {"float32": 1.8, "float16": 1.8, "bfloat16": 2}, 6
MAX_STRUCTURED_RATIO = 2  # of the time on structured data to that on random data
NO_TARGET = math.inf
FLOATS = tuple(MAX_MEAN_RATIOS)
MB = 1e6


def filled(value: Any, random: np.random.Generator, fill: Fill, data_type: str) -> Any:
    """Return `value` with each `Data` in it replaced by an array, and each float array converted to `data_type`."""
    if isinstance(value, Data):
        return value.filled(random, fill, data_type)
    if isinstance(value, list | tuple):
        return [filled(item, random, fill, data_type) for item in value]
    if isinstance(value, dict):
        return {name: filled(item, random, fill, data_type) for name, item in value.items()}
    return value.astype(data_type) if isinstance(value, np.ndarray) and is_float_array(value) else value


def calls_of(layer: Layer | Block, data_type: str, fill: Fill = normal) -> tuple[Call, Call]:
    """Return the reference's call for a layer, and the NumPy call that gets the same values as float64."""
    random = np.random.default_rng(0)
    if isinstance(layer, Layer):
        given = filled([layer.arguments, layer.options], random, fill, data_type)
        doubles = filled(given, random, fill, "float64")
        ours, theirs = getattr(baseline, layer.operator), getattr(plain_numpy, layer.operator)
        return partial(ours, *given[0], **given[1]), partial(theirs, *doubles[0], **doubles[1])
    first, *rest = given = filled(layer.operands, random, fill, data_type)
    builder = baseline.GraphBuilder()
    graph = builder.build(
        {"y": layer.build(builder, builder.input("x", data_type, first.shape), *map(builder.constant, rest))}
    )
    return lambda: graph.compute({"x": first})["y"], partial(
        layer.build, plain_numpy, *filled(given, random, fill, "float64")
    )


def best_times(calls: Sequence[Call], seconds: float) -> list[float]:
    """Run the calls in alternation for about `seconds` in all, and return the shortest CPU time of each."""
    best, spent, rounds = [math.inf] * len(calls), 0.0, 0
    while rounds < 2 or spent < seconds:
        for i, call in enumerate(calls):
            for _ in range(1 if best[i] > 0.02 else 2):  # repeat a short call, for a warm cache
                start = time.process_time()
                call()
                taken = time.process_time() - start
                best[i], spent = min(best[i], taken), spent + taken
        rounds += 1
    return best


def title(layer: Layer | Block) -> str:
    """Return the name under which a layer is printed and matched."""
    return f"{layer.operator if isinstance(layer, Layer) else 'graph'}: {layer.name}"


def row(*cells: str) -> None:
    """Print one row of a Markdown table."""
    print(f"| {cells[0]:<46}|" + "".join(f"{cell:>11} |" for cell in cells[1:]), flush=True)


def heading(*cells: str) -> None:
    """Print the first two rows of a Markdown table."""
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def compare(chosen: Sequence[Layer | Block], seconds: float) -> bool:
    """Print each layer's time as a multiple of NumPy's. Return whether the targets are met."""
    heading("Times NumPy", "NumPy ms", *FLOATS)
    by_family: dict[str, list[list[float]]] = {}  # for each layer, its ratio in each data type
    for layer in chosen:
        (singles, numpy_call), *narrower = (calls_of(layer, data_type) for data_type in FLOATS)
        np.testing.assert_allclose(singles(), numpy_call(), rtol=1e-5, atol=1e-4, err_msg=title(layer))
        *ours, theirs = best_times([singles, *(call for call, _ in narrower), numpy_call], seconds)
        ratios = [taken / theirs for taken in ours]
        family = find_operator(layer.operator).family if isinstance(layer, Layer) else "graphs"
        by_family.setdefault(family.capitalize(), []).append(ratios)
        row(title(layer), f"{theirs * 1e3:.2f}", *(f"{ratio:.1f}" for ratio in ratios))
    heading("Times NumPy", "Layers", *(cell for name in FLOATS for cell in (f"{name}, mean", "Worst")))
    every_layer = [ratios for members in by_family.values() for ratios in members]
    for family, members in (by_family | {"All": every_layer}).items():
        cells = [(f"{statistics.geometric_mean(column):.2f}", f"{max(column):.1f}") for column in zip(*members)]
        row(family, str(len(members)), *chain(*cells))
    return all(
        statistics.geometric_mean(each) <= max_mean and max(each) <= MAX_RATIO
        for max_mean, each in zip(MAX_MEAN_RATIOS.values(), zip(*every_layer))
    )


def vary_data(
    chosen: Sequence[Layer | Block], fills: dict[str, Fill], data_types: Sequence[str], max_ratio: float, seconds: float
) -> bool:
    """Print each layer's time on each kind of data, relative to random data. Return whether the target is met."""
    heading(f"Times random data, {' / '.join(data_types)}", *fills)
    worst = [0.0] * len(fills)
    for layer in chosen:
        columns = []
        for data_type in data_types:
            calls = [calls_of(layer, data_type, fill)[0] for fill in (normal, *fills.values())]
            usual, *others = best_times(calls, seconds)
            columns.append([taken / usual for taken in others])
        worst = list(map(max, worst, *columns))
        row(title(layer), *(" / ".join(f"{ratio:.1f}" for ratio in cell) for cell in zip(*columns)))
    row("Worst", *(f"{ratio:.1f}" for ratio in worst))
    return max(worst) <= max_ratio


def memory() -> bool:
    """Print the peak memory of large calls. Return whether each is within 4 times its operands, plus 100 MB."""
    heading("Memory, float16", "peak MB", "limit MB")
    x = np.resize(normal(np.random.default_rng(0), (9973,)).astype(np.float16), 1 << 24)
    column, image = x.reshape(-1, 1), x.reshape(1, 64, 512, 512)
    filter, (w, r) = x[:3072].reshape(64, 3, 4, 4), x[: 6 << 20].reshape(2, 1, 3072, 1024)
    calls: dict[str, Call] = {
        "softmax over a length-1 axis": lambda: baseline.softmax(column, 1),
        "softmax over one long axis": lambda: baseline.softmax(column, 0),
        "layer_normalization over a length-1 axis": lambda: baseline.layer_normalization(column),
        "reduce_log_sum_exp over a length-1 axis": lambda: baseline.reduce_log_sum_exp(column, axes=[1]),
        "cumulative_sum over one long axis": lambda: baseline.cumulative_sum(x, 0),
        "matmul of one long sum": lambda: baseline.matmul(column.T, column),
        "conv2d 3x3": lambda: baseline.conv2d(image, image[0, :8, :, :9].reshape(-1, 64, 3, 3)[:4]),
        "max_pool2d 3x3": lambda: baseline.max_pool2d(image, window_dimensions=[3, 3], padding=[1] * 4),
        "conv_transpose2d 4x4": lambda: baseline.conv_transpose2d(image, filter, strides=[2, 2], padding=[1] * 4),
        "resample2d, linear": lambda: baseline.resample2d(image, scales=[1.5, 0.7], mode="linear"),
        "gru with 6 million weights": lambda: baseline.gru(x[:2048].reshape(2, 1, -1), w, r, 2, 1024)[0],
    }
    met = True
    for name, call in calls.items():
        tracemalloc.start()
        held = x.nbytes + call().nbytes
        peak, limit = x.nbytes + tracemalloc.get_traced_memory()[1], 4 * held + 100 * MB
        tracemalloc.stop()
        row(name, f"{peak / MB:.0f}", f"{limit / MB:.0f}")
        met &= peak <= limit
    return met


def resizer(seed: int | None) -> Resize:
    """Return a function that scales a size by a random factor, or that keeps it if there is no seed."""
    random = np.random.default_rng(seed)
    return lambda size: size if seed is None else max(1, round(size * 2 ** random.uniform(-0.7, 0.7)))


def main() -> int:
    """Print the chosen tables, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", choices=["layers", "structured", "hostile", "float64", "memory"], help="print just one table"
    )
    parser.add_argument("--match", default="", help="time only the layers with this in their names")
    parser.add_argument("--fresh", type=int, metavar="SEED", help="scale each size by a random factor from 0.6 to 1.6")
    parser.add_argument("--seconds", type=float, default=0.5, help="time spent on each comparison")
    options = parser.parse_args()
    resize = resizer(options.fresh)
    everything: list[Layer | Block] = [*layers(resize), *blocks(resize)]
    chosen = [layer for layer in everything if options.match in title(layer)]
    tables: dict[str, Callable[[], bool]] = {
        "layers": partial(compare, chosen, options.seconds),
        "structured": partial(vary_data, chosen, STRUCTURED, FLOATS, MAX_STRUCTURED_RATIO, options.seconds / 2),
        "hostile": partial(vary_data, chosen, HOSTILE, FLOATS, NO_TARGET, options.seconds / 4),
        "float64": partial(vary_data, chosen, MAGNITUDES, ["float64"], NO_TARGET, options.seconds / 4),
        "memory": memory,
    }
    missed = [name for name, table in tables.items() if options.only in (None, name) and not table()]
    print(f"\nTargets are missed in: {', '.join(missed)}." if missed else "\nAll targets are met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
