"""The core suite has the kinds of case that reported faults needed: views, reruns, quantized layers and probes."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from baseline.accuracy.compare import compare
from baseline.core.data_types import TYPES
from baseline.failures.shrinking.arguments import plain_values
from baseline.fuzz.graphs import random_case
from baseline.fuzz.support import Support
from baseline.generate.suite import drafts_of
from baseline.graph.disputes import disputed_point
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node
from baseline.ops import OPERATORS

PRODUCTS = [name for name, operator in OPERATORS.items() if operator.traits.factors]


def links(graph):
    """Return the graph's edges, each as (producer node, consumer node, the consumer's parameter)."""
    producers = {name: node for node in graph.nodes for name in node.outputs}
    return [(producers[x], node, key) for node in graph.nodes for key, x in node.operands() if x in producers]


def passes(case, outputs):
    """Return whether these outputs pass the case."""
    return not any(compare(name, case.expected[name], outputs[name], case.tolerance) for name in case.expected)


def one_call(operator, shapes, **arguments):
    """Return a graph of one node, whose operands have these shapes and are filled with ones."""
    inputs = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    return CaseGraph(inputs, frozenset(), [Node(operator, {**{x: x for x in shapes}, **arguments}, ("y",))], ["y"])


PIXEL, PIXELS = {"input": (1, 1, 1, 1)}, {"input": (1, 1, 1, 1), "filter": (1, 1, 1, 1)}


@pytest.mark.parametrize(
    ("graph", "point"),
    [
        (one_call("slice", {"input": (4,)}, starts=[0], sizes=[2], strides=[2]), ""),
        (one_call("slice", {"input": (4,)}, starts=[0], sizes=[2], strides=[3]), "stride-above-size"),
        (one_call("conv2d", PIXELS, strides=[1, 2]), "stride-above-size"),
        (one_call("conv2d", PIXELS, dilations=[2, 1]), "stride-above-size"),
        (one_call("conv2d", PIXELS, strides=[1, 2], padding=[0, 0, 0, 1]), ""),
        (one_call("convTranspose2d", PIXELS, strides=[2, 1]), "stride-above-size"),
        (one_call("convTranspose2d", PIXELS, strides=[2, 1], outputPadding=[1, 0]), ""),
        (one_call("maxPool2d", {"input": (1, 3, 1, 3)}, strides=[2, 1], layout="nhwc"), ""),
        (one_call("maxPool2d", {"input": (1, 3, 1, 3)}, strides=[2, 1]), "stride-above-size"),
        (
            one_call("l2Pool2d", PIXEL, windowDimensions=[2, 1], strides=[2, 1], outputShapeRounding="ceil"),
            "window-above-size",
        ),
        (one_call("pad", {"input": ()}, beginningPadding=[], endingPadding=[]), "scalar-pad"),
    ],
)
def test_a_disputed_call_is_named(graph, point):
    assert disputed_point(graph) == point


def test_only_advisory_cases_meant_for_an_open_point_of_the_spec_depend_on_one(valid_cases):
    meant = {draft.name: draft.disputed for name in OPERATORS for draft in drafts_of(name, "core") if draft.disputed}
    found = {case.name: case.advisory for case in valid_cases if disputed_point(case.graph)}
    assert found == meant
    assert set(found.values()) == {"stride-above-size", "window-above-size", "scalar-pad"}


def test_the_output_peephole_is_advisory_and_the_other_two_are_required(valid_cases):
    noticed = defaultdict(set)
    for case in valid_cases:
        node = case.graph.nodes[0]
        if name := node.arguments.get("peepholeWeight"):
            for gate, letter in enumerate("iof"):
                weights = case.graph.inputs[name].copy()
                weights.reshape(-1, 3, node["hiddenSize"])[:, gate] = 0
                if not passes(
                    case, case.graph.changed(inputs={**case.graph.inputs, name: weights}).reference_outputs()
                ):
                    noticed[node.name, letter].add(case.advisory)
    for operator in ("lstm", "lstmCell"):
        assert noticed[operator, "o"] == {"output-peephole"}
        assert "" in noticed[operator, "i"] & noticed[operator, "f"]


def test_four_bit_types_have_odd_counts_as_constants_inputs_and_intermediates(valid_cases):
    seen = set()
    for graph in (case.graph for case in valid_cases):
        packed = {name for name, tensor in graph.tensors.items() if TYPES[tensor.data_type].is_packed}
        hidden = packed.isdisjoint([*graph.needed_inputs, *graph.outputs])
        for node in graph.nodes if packed else ():
            for name in packed.intersection(x for _, x in node.operands()):
                if np.prod(graph.tensors[name].shape) % 2:
                    role = "constant" if name in graph.constants else "input" if name in graph.inputs else ""
                    seen |= {(node.name, graph.tensors[name].data_type, x) for x in (role, "hidden" * hidden)}
    operators = ("quantizeLinear", "dequantizeLinear", "concat", "reshape")
    assert seen >= set(product(operators, ("int4", "uint4"), ("constant", "input", "hidden")))


def test_every_operator_follows_each_view_and_precedes_a_consumer_of_its_shape(valid_cases):
    pairs = {(a.name, b.name) for case in valid_cases for a, b, _ in links(case.graph)}
    for name in OPERATORS:
        assert {("slice", name), ("split", name), ("transpose", name), (name, "concat")} <= pairs


def test_every_operator_runs_again_and_a_stale_result_fails(valid_cases):
    stale_fails = set()
    for case in valid_cases:
        first, *later = case.runs()
        stale = {name: output.values for name, output in first.expected.items()}
        if later and len(case.graph.nodes) == 1 and not passes(later[0], stale):
            stale_fails.add(case.graph.nodes[0].name)
    assert stale_fails == set(OPERATORS)


def dequantized_products(graphs):
    """Yield the operator and the operands' integer types of each product that has dequantized operands."""
    for graph in graphs:
        types = defaultdict(list)
        for producer, consumer, _ in links(graph):
            if producer.name == "dequantizeLinear" and consumer.name in PRODUCTS:
                types[consumer.name, consumer.outputs].append(graph.tensors[producer.primary_input].data_type)
        yield from ((name, *found) for (name, _), found in types.items())


def test_every_product_is_quantized_with_each_pair_of_signs(valid_cases):
    seen = set(dequantized_products(case.graph for case in valid_cases))
    for name, a, b in product(PRODUCTS, ("uint8", "int8"), ("uint8", "int8")):
        assert (name, a, b, *["int32"] * (name != "matmul")) in seen


def sum_in_order(terms, data_type):
    """Return the sum of the terms, added from first to last in this data type."""
    return np.add.accumulate(terms.astype(data_type))[-1]


@pytest.mark.parametrize(
    ("name", "careless", "careful"),
    [
        ("reduceSum float16 probe (float16-overflow)", np.float16, np.float32),
        ("reduceSum float16 probe (float16-stall)", np.float16, np.float32),
        ("reduceSum float32 probe (long-sum)", np.float32, np.float64),
        ("matmul float16 probe (float16-overflow)", np.float16, np.float32),
        ("conv2d float16 probe (float16-stall)", np.float16, np.float32),
    ],
)
def test_a_probe_tells_a_narrow_accumulator_from_a_wide_one(valid_cases, name, careless, careful):
    case = next(case for case in valid_cases if case.name == name)
    terms, shape = case.graph.inputs["x"].ravel(), case.expected["y"].values.shape
    with np.errstate(all="ignore"):
        results = [np.full(shape, sum_in_order(terms, x), terms.dtype) for x in (careless, careful)]
    assert [passes(case, {"y": result}) for result in results] == [False, True]


def test_the_probes_notice_tf32_and_truncation(valid_cases):
    probes = [case for case in valid_cases if case.advisory in ("tf32", "requantizing")]
    assert {case.graph.nodes[0].name for case in probes} >= set(PRODUCTS)
    for case in probes:
        graph, last = case.graph, case.graph.nodes[-1]
        if case.advisory == "tf32":
            inputs = {x: (np.array(a).view(np.uint32) & 0xFFFFE000).view(np.float32) for x, a in graph.inputs.items()}
            outputs = graph.changed(inputs=inputs).reference_outputs()
        else:
            floats = graph.changed(outputs=[last["input"]]).reference_outputs()[last["input"]]
            steps = np.floor(floats / graph.inputs[last["scale"]]) + graph.inputs[last["zeroPoint"]]
            data_type = graph.tensors[last.outputs[0]].data_type
            outputs = {last.outputs[0]: np.clip(steps, *TYPES[data_type].range).astype(data_type)}
        assert not passes(case, outputs), case.name


def test_the_fuzzer_draws_quantized_layers_and_real_sizes_and_nothing_disputed():
    graphs = [random_case(0, index, frozenset(), Support()).graph for index in range(200)]
    assert {found[0] for found in dequantized_products(graphs) if len(found) > 2} == set(PRODUCTS)
    assert max(array.size for graph in graphs for array in graph.inputs.values()) > 10_000
    assert not any(map(disputed_point, graphs))


def test_four_bit_values_shrink():
    x = np.array([7, -8, 5], "int4")
    graph = CaseGraph({"x": x}, frozenset(), [Node("reshape", {"input": "x", "newShape": [3]}, ("y",))], ["y"])
    assert [1, 1, 1] in [simpler.inputs["x"].tolist() for simpler in plain_values(graph, {})]
