"""Measure which contexts the suites put operators in, and which of ONNX Runtime's graph transformers they make fire.

See docs/results/graphs.md. It needs the `onnxruntime` extra.
"""

import argparse
import contextlib
import multiprocessing
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache

from score_reported_faults import suite_cases

from baseline.backends.onnx_runtime.engine import onnxruntime
from baseline.fixtures.case import Case
from baseline.formats.onnx.lowering.model import DEFAULT_OPSET
from baseline.formats.onnx.lowering.translate import translate
from baseline.generate.families import SETTINGS
from baseline.graph.model import CaseGraph
from baseline.support.errors import Unsupported

# An operator's class. A quantization's two nodes count as one operator, as do the two casts of a round trip.
CLASSES = {name: settings.kind for name, settings in SETTINGS.items() if settings.kind}
CLASSES["dequantizeLinear"] = CLASSES["quantizeLinear"]
MIDDLES = ("convolution", "product", "normalization", "concatenation", "resampling")
_OLD_OPSET = 13  # some transformers act only where ONNX lacks the fused operator

_NOT_FOR_CPU = "It acts only on providers other than the CPU."
UNREACHABLE = {
    "AttentionFusion": "Its patterns need `Squeeze`, `Unsqueeze` or `Shape` where WebNN has `reshape`.",
    "BiasDropoutFusion": "It needs `Dropout`, which WebNN lacks.",
    "BiasSoftmaxFusion": _NOT_FOR_CPU,
    "DynamicQuantizeMatMulFusion": "It needs `DynamicQuantizeLinear`, which WebNN lacks.",
    "EmbedLayerNormFusion": "It needs the `Attention` node that only `AttentionFusion` makes.",
    "FreeDimensionOverrideTransformer": "It needs symbolic sizes and a session option. WebNN's sizes are fixed.",
    "GatherToSliceFusion": "It needs indices from `Range`, which WebNN lacks.",
    "GroupQueryAttentionFusion": "It needs the contributed operator `GroupQueryAttention`, on CUDA.",
    "GroupQueryAttentionPreNormFusion": "It needs the contributed operator `GroupQueryAttention`.",
    "MatMulActivationFusion": _NOT_FOR_CPU,
    "MatMulIntegerToFloatFusion": "It needs `MatMulInteger`, which WebNN lacks.",
    "MemcpyTransformer": "It copies between two providers, and only one runs.",
    "SwiGluFusion": _NOT_FOR_CPU,
}


@dataclass
class Coverage:
    """The classes that occur in a row in some graph, and the number of graphs that each transformer changes."""

    pairs: defaultdict[str, set[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(set))
    triples: set[tuple[str, ...]] = field(default_factory=set)
    fired: Counter[str] = field(default_factory=Counter)

    def add(self, case: Case, opens_session: bool = True) -> None:
        """Record a case. A graph that spells out a fused operator is also tried in an old opset."""
        if case.expected is None:
            return
        self.add_contexts(case.graph)
        if opens_session:
            self.add_transformers(case.graph, DEFAULT_OPSET)
        if re.search(r" (formula|spelled-)[^,]*$", case.name):
            self.add_transformers(case.graph, _OLD_OPSET)

    def add_contexts(self, graph: CaseGraph) -> None:
        """Record the graph's pairs, also under each further use of their middle value, and its triples."""
        readers = defaultdict(list)
        for node in graph.nodes:
            for name in dict.fromkeys(name for _, name in node.operands()):
                readers[name].append(node)
        for first in (node for node in graph.nodes if node.name in CLASSES):
            for middle in first.outputs:
                uses = {"": True, "read again": len(readers[middle]) > 1, "output": middle in graph.outputs}
                for second in (node for node in readers[middle] if node.name in CLASSES):
                    pair = CLASSES[first.name], CLASSES[second.name]
                    for use in (use for use, holds in uses.items() if holds):
                        self.pairs[use].add(pair)
                    thirds = (node.name for name in second.outputs for node in readers[name])
                    self.triples.update((*pair, CLASSES[third]) for third in thirds if third in CLASSES)

    def add_transformers(self, graph: CaseGraph, opset: int) -> None:
        """Open a session for the graph, and count each transformer that its log says has changed the model."""
        try:
            model = translate(graph, opset).to_proto().SerializeToString()
            log = _session_process().submit(_session_log, model).result()
        except Unsupported:
            return
        except BrokenProcessPool:  # the optimizer crashes on a few cases
            _session_process.cache_clear()
            return
        found = re.findall(r"GraphTransformer (\S+) modified: (\d)", log)
        for name in {name for name, _ in found}:
            self.fired[name] += (name, "1") in found


@cache
def _session_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _session_log(model: bytes) -> str:
    """Open a session, and return what it logs. This takes over the process's standard error."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 1, 1
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        os.dup2(file.fileno(), 2)
        with contextlib.suppress(Exception):  # the log of a refused model still shows what fired
            onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)
        file.seek(0)
        return file.read()


def measure(suite: str, every: int) -> Coverage:
    """Return a suite's coverage. Of its chains and single nodes, only one in `every` goes to ONNX Runtime."""
    coverage = Coverage()
    for i, planned in enumerate(suite_cases(suite)):
        case = planned.make()
        is_sampled = " chain " in case.name or len(case.graph.nodes) == 1
        coverage.add(case, opens_session=not is_sampled or i % every == 0)
    return coverage


def tables(suites: dict[str, Coverage]) -> Iterator[str]:
    """Yield the lines of a table of coverage, and of a table of the transformers that no suite makes fire."""
    count, transformers = len(set(CLASSES.values())), {name for each in suites.values() for name in each.fired}

    def row(title: str, possible: int, counts: Iterable[int]) -> str:
        return f"| {title} | {possible:,} | {' | '.join(f'{n:,}' for n in counts)} |"

    yield f"| {len(CLASSES)} operators in {count} classes | Possible | {' | '.join(f'`{x}`' for x in suites)} |"
    yield "|---" + "|---:" * (len(suites) + 1) + "|"
    titles = {
        "": "Ordered pairs of classes",
        "read again": "Pairs whose middle value has a second reader",
        "output": "Pairs whose middle value is an output",
    }
    for use, title in titles.items():
        yield row(title, count**2, (len(each.pairs[use]) for each in suites.values()))
    yield row("Triples", count**3, (len(each.triples) for each in suites.values()))
    around = (sum(triple[1] in MIDDLES for triple in each.triples) for each in suites.values())
    yield row("Triples around a convolution, product, normalization, `concat` or resampling", count**2 * 5, around)
    fired = (len(+each.fired) for each in suites.values())
    yield row("ONNX Runtime's graph transformers that change some case", len(transformers), fired)
    yield from ("", "| Transformer that never fires | Why |", "|---|---|")
    for name in sorted(name for name in transformers if not any(each.fired[name] for each in suites.values())):
        yield f"| `{name}` | {UNREACHABLE.get(name, '**No reason is known.**')} |"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", help="a suite or a fixture folder (default: core and graphs)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="try only every Nth chain or single node")
    options = parser.parse_args(arguments)
    suites = {suite: measure(suite, options.every) for suite in options.suite or ("core", "graphs")}
    print(*tables(suites), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
