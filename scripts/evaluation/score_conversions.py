"""Break conversions of real models in one layer each, and count how often `--against` ranks that layer first.

With --advice, nothing is broken. Each model is converted again with the layers that `--against` says to keep, and the
error that is left is measured.
"""

import argparse
import copy
import logging
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
from conversions.breaking import OF_ACTIVATIONS, OF_WEIGHTS, Breakage
from conversions.converting import KINDS, convert
from conversions.loss_debug import belongs_to, worst_tensors
from onnx import ModelProto, NodeProto
from real_models.agreement import runtime_outputs

from baseline.model.input_files import read_inputs
from baseline.model.precision.describing import describe_error
from baseline.model.precision.losses import Comparison, compare_conversion
from baseline.model.precision.output_error import ErrorMeasure
from baseline.model.tracing import Traced, trace_model
from baseline.model.whole import WholeRun

NOTICEABLE = 2  # a breakage must multiply the conversion's error by this, or another layer may truly be the worst
MAX_DRAWS = 200


@dataclass
class Conversion:
    """One kind of conversion of a model, with the inputs that it is calibrated and tested on."""

    path: Path
    inputs: Path | None
    kind: str

    @cached_property
    def original(self) -> Traced:
        """The original as `baseline model` imports it."""
        return trace_model(self.path, arrays=read_inputs(self.inputs) if self.inputs else None)

    @cached_property
    def intact(self) -> ModelProto:
        """The conversion as the tool makes it."""
        return convert(onnx.load(self.path), self.kind, self.original.inputs)

    @cached_property
    def _measure(self) -> ErrorMeasure:
        return ErrorMeasure(runtime_outputs(self.path, self.original.inputs))

    def error(self, model: ModelProto) -> float:
        """Return a conversion's output error in ONNX Runtime, or in the reference if that would keep float32."""
        if self.kind == "float16":
            return self._measure(WholeRun.of(trace_model(model, arrays=self.original.inputs), as_onnx=True).want).size
        return self._measure(runtime_outputs(model, self.original.inputs)).size

    def compare(self, model: ModelProto) -> tuple[Comparison, float]:
        """Return what `--against` finds, and the CPU seconds that it took."""
        converted, start = trace_model(model, arrays=self.original.inputs), time.process_time()
        return compare_conversion(converted, self.original), time.process_time() - start


def draw_breakage(
    conversion: Conversion, breakages: Mapping[str, Breakage], random: np.random.Generator
) -> tuple[ModelProto, NodeProto, str, float, int]:
    """Return a broken model, its broken node, the breakage, its error, and how many were too slight to count."""
    least, slight = NOTICEABLE * conversion.error(conversion.intact), 0
    for _ in range(MAX_DRAWS):
        name, model = str(random.choice(list(breakages))), copy.deepcopy(conversion.intact)
        nodes = (model.graph.node[i] for i in random.permutation(len(model.graph.node)).tolist())
        if node := next((node for node in nodes if breakages[name](model, node)), None):
            if (error := conversion.error(model)) > least:
                return model, node, name, error, slight
            slight += 1
    raise SystemExit(f"{conversion.path} as {conversion.kind}: no breakage stands out from the conversion's own error")


def score_breakages(conversion: Conversion, count: int, random: np.random.Generator) -> Counter[str]:
    """Break a conversion `count` times, in its weights and its activations by turns. Return the totals."""
    totals = Counter[str]()
    for i in range(count):
        breakages = OF_ACTIVATIONS if i % 2 and conversion.kind in ("float16", "qdq", "qoperator") else OF_WEIGHTS
        model, node, breakage, error, slight = draw_breakage(conversion, breakages, random)
        comparison, seconds = conversion.compare(model)
        first = comparison.losses[0]
        totals.update({"broken": 1, "ranked first": first.layer.name == node.name, "drawn again": slight})
        found = "first" if first.layer.name == node.name else f"MISSED for {first.layer.name}"
        line = f"{conversion.path.stem} {conversion.kind}, {node.name}, {breakage}, error {error:.2g}: {found}"
        print(f"{line}, share {first.share:.2f}, {seconds:.1f} s", flush=True)
        if conversion.kind == "qdq":
            worst = worst_tensors(onnx.load(conversion.path), model, conversion.original.inputs)
            hits = {f"qdq_loss_debug {key}": belongs_to(tensor, node) for key, tensor in worst.items()}
            totals.update({"QDQ": 1, "QDQ ranked first": first.layer.name == node.name, **hits})
            print(f"  qdq_loss_debug: {worst}")
    return totals


def follow_advice(conversion: Conversion) -> None:
    """Print a conversion's error before and after the advice is followed, as predicted and as measured."""
    comparison, seconds = conversion.compare(conversion.intact)
    keep = [layer.name for layer in comparison.keep]
    print(f"{conversion.path.stem} {conversion.kind}, {seconds:.1f} s: {describe_error(comparison.error)}")
    print(f"  first: {[(loss.layer.name, round(loss.share, 2)) for loss in comparison.losses[:3]]}")
    if conversion.kind == "qdq":
        worst = worst_tensors(onnx.load(conversion.path), conversion.intact, conversion.original.inputs)
        print(f"  qdq_loss_debug: {worst}")
    if comparison.error_if_kept:
        mended = convert(onnx.load(conversion.path), conversion.kind, conversion.original.inputs, keep)
        again = conversion.error(mended)
        print(f"  keeping {len(keep)} layers: predicted {comparison.error_if_kept.size:.2g}, measured {again:.2g}")


def main() -> None:
    """Run the conversions that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model",
        nargs=3,
        action="append",
        required=True,
        metavar=("MODEL.onnx", "INPUTS", "KINDS"),
        help=f"A float32 model, its inputs or - for random ones, and some of {','.join(KINDS)}. Repeatable.",
    )
    parser.add_argument("--each", type=int, default=2, help="The number of breakages of each conversion.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--advice", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    random, totals = np.random.default_rng(arguments.seed), Counter[str]()
    for path, inputs, kinds in arguments.model:
        for kind in kinds.split(","):
            conversion = Conversion(Path(path), None if inputs == "-" else Path(inputs), kind)
            if arguments.advice:
                follow_advice(conversion)
            else:
                totals.update(score_breakages(conversion, arguments.each, random))
    for name, count in totals.items():
        print(f"{name}: {count:d}")


if __name__ == "__main__":
    main()
