"""Large cases fail an engine that loses or repeats one term, and pass every correct algorithm."""

import re

import numpy as np
import pytest
from score_seeded_faults import false_positives

from baseline.accuracy.compare import compare
from baseline.accuracy.tightness import count_judged
from baseline.fixtures.case import Level
from baseline.generate.large import designs
from baseline.graph.disputes import disputed_point

BY_NAME = {design.name: design for design in designs()}
BOTH_TYPES = pytest.mark.parametrize("data_type", ["float32", "float16"])


def passes(case, outputs):
    """Return whether these outputs pass the case."""
    return not any(compare(name, expected, outputs[name], case.tolerance) for name, expected in case.expected.items())


def summed_operand(graph):
    """Return the input that holds one factor of each term, and its axes that the sum runs over."""
    made_from = {node.outputs[0]: node["input"] for node in graph.nodes if node.name == "dequantizeLinear"}
    node = next(node for node in graph.nodes if node.name != "dequantizeLinear")
    if "filter" in node.arguments:
        name, axes = node["filter"], [i for i, letter in enumerate(node["filterLayout"]) if letter != "o"]
    elif "b" in node.arguments and node["a"] in made_from:
        name, axes = node["b"], [1 if node.arguments.get("bTranspose") else 0]
    elif "b" in node.arguments:
        name, axes = node["a"], [0 if node.arguments.get("aTranspose") else -1]
    else:
        name, axes = node["input"], [node["layout"].index(side) for side in "hw"] if "Pool" in node.name else [1]
    return made_from.get(name, name), axes


def unseen_terms(case, others=1):
    """Yield each (position, factor), of the last and some random ones, where a term scaled by 0 or 2 passes."""
    name, axes = summed_operand(case.graph)
    sizes = [case.graph.inputs[name].shape[axis] for axis in axes]
    for position in [-1, *np.random.default_rng(0).integers(np.prod(sizes), size=others)]:
        for factor in (0, 2):
            wrong = case.graph.inputs[name].copy()
            np.moveaxis(wrong, axes, range(len(axes)))[np.unravel_index(position % np.prod(sizes), sizes)] *= factor
            if passes(case, case.graph.changed(inputs=case.graph.inputs | {name: wrong}).reference_outputs()):
                yield int(position), factor


def defects(design, case):
    """Return the reasons why a case is of little use, such as that zeros would pass it."""
    values = {name: expected.values for name, expected in case.expected.items()}
    judged = sum(count_judged(expected, case.tolerance) for expected in case.expected.values())
    # Float16 softmax may give 2^-10 for 0, which is above the mean of a long row, so only its non-zero results count.
    count = np.count_nonzero if design.operators == ("softmax",) and "sparse" in design.about else np.size
    found = {
        "zeros pass": passes(case, {name: np.zeros_like(array) for name, array in values.items()}),
        "negated outputs pass": passes(case, {name: -array for name, array in values.items()}),
        "too few elements are judged": judged < 0.9 * sum(map(count, values.values())),
        "it is disputed": disputed_point(case.graph),
        "its operators are not those listed": set(design.operators) != set(case.graph.operator_names),
    }
    return [defect for defect, is_there in found.items() if is_there]


@BOTH_TYPES
@pytest.mark.parametrize(
    "name",
    [
        "conv2d {} nchw large: ResNet 3x3 of 512",
        "conv2d {} nhwc large: ResNet 3x3 of 512 + residual + relu",
        "convTranspose2d {} nchw large: 3x3, channels 512, outputs 193, height 5, width 5",
        "matmul {} large: feed-forward of 4608 + bias + relu",
        "gemm {} large: bTranspose, rows 19, inner 4608, columns 67",
        "reduceSum {} large: last, rows 521, axis 4608",
        "reduceMean {} large: last, rows 521, axis 4608",
        "l2Pool2d {} nhwc large: global, channels 257, windowHeight 64, windowWidth 72",
    ],
)
def test_losing_one_of_4608_terms_fails(name, data_type):
    design = BY_NAME[name.format(data_type)]
    case = design.case(0)
    source, axes = summed_operand(case.graph)
    by_place = np.moveaxis(case.graph.inputs[source], axes, range(len(axes))).reshape(4608, -1)
    assert by_place.any(1).all()
    assert case.level is Level.REQUIRED
    assert list(unseen_terms(case)) == defects(design, case) == []


@pytest.mark.parametrize("form", ["uint8", "float32 by int4"])
def test_losing_one_of_4608_quantized_terms_fails(form):
    assert list(unseen_terms(BY_NAME[f"matmul {form} large: feed-forward of 4608"].case(0))) == []


def test_one_case_of_each_call_can_fail_and_passes_correct_backends():
    short = {re.sub(r"\w+ 293$", "", name): design for name, design in BY_NAME.items() if name.endswith(" 293")}
    assert len(short) == 168
    for design in short.values():
        case = design.case(1)
        assert defects(design, case) == [], design.name
        assert list(false_positives([case], ["order=forward", "accumulator=own"])) == []


@pytest.mark.parametrize("about", ["BERT attention", "MobileNet late expansion + hardSwish", "ViT normalization"])
def test_blocks_can_fail(about):
    chosen = [design for design in designs() if design.about == about]
    assert chosen
    assert [defects(design, design.case(1)) for design in chosen] == [[]] * len(chosen)


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("conv2d float16 nchw large: ResNet 3x3 of 512", "convolution=winograd-6 accumulator=own"),
        ("conv2d float32 nchw large: ResNet 3x3 of 128 + residual + relu", "convolution=fft"),
        ("matmul float16 large: feed-forward of 4608 + bias + relu", "accumulator=own"),
        ("reduceMean float16 large: last, rows 521, axis 4608", "accumulator=own"),
    ],
)
def test_the_least_accurate_correct_algorithms_pass(name, backend):
    assert list(false_positives([BY_NAME[name].case(0)], [backend])) == []
