"""Each rank and data type of each operator has a core case that is not trivial.

An engine may pass a trivial call, such as a `concat` of one input, without having a kernel for the operator.
"""

import numpy as np
import pytest

from baseline.generate.draw import data_types_of, ranks_of
from baseline.ops import OPERATORS


def reduces_some_axes(call, x, y):
    """Return whether several elements are reduced, and from rank 2 up, whether several results are left."""
    axes = call["axes"] if "axes" in call else [call["axis"]]
    reduced = np.prod([x.shape[axis] for axis in axes])
    return reduced > 1 and (x.ndim == 1 or reduced < x.size)


def broadcasts(call, x, y):
    """Return whether an operand is stretched, and from rank 2 up, whether each has several elements."""
    sizes = [np.prod(call[key].shape) for key in ("a", "b", "input", "slope", "condition", "trueValue") if key in call]
    return y.size > 1 if y.ndim == 1 else 1 < min(sizes) < y.size


def changes_some_elements(call, x, y):
    """Return whether some elements change and some do not."""
    return 0 < np.count_nonzero(x != y) < x.size


def reorders(call, x, y):
    """Return whether the elements' order in memory changes."""
    return not np.array_equal(x.ravel(), y.ravel())


def picks_several(call, x, y):
    """Return whether there are several indices, and several different results."""
    return np.prod(call["indices"].shape) > 1 and len(np.unique(y)) > 1


def slides_a_window(call, x, y):
    """Return whether the window has several elements, and each channel several results."""
    return np.prod(call["windowDimensions"]) > 1 and y.size > x.shape[0] * x.shape[call["layout"].index("c")]


CONDITIONS = {
    "concat": lambda call, x, y: len(call["inputs"]) > 1,
    "split": lambda call, x, y: y.size < x.size,
    "slice": lambda call, x, y: 1 < y.size < x.size,
    "cast": lambda call, x, y: x.dtype != y.dtype,
    "identity": lambda call, x, y: True,
    "reshape": lambda call, x, y: x.shape != y.shape,
    "transpose": lambda call, x, y: x.ndim == 1 or reorders(call, x, y),
    "reverse": reorders,
    "resample2d": lambda call, x, y: x.size != y.size,
    "matmul": lambda call, x, y: call["a"].shape[-1] > 1 and (y.ndim == 2 or np.prod(y.shape[:-2]) > 1),
    "gemm": lambda call, x, y: call["alpha"] != 0 and min(x.shape) > 1,
    **dict.fromkeys(("expand", "tile", "pad"), lambda call, x, y: y.size > x.size),
    **dict.fromkeys(("clamp", "triangular", "scatterElements", "scatterND"), changes_some_elements),
    **dict.fromkeys(("gather", "gatherElements", "gatherND"), picks_several),
    **dict.fromkeys(("averagePool2d", "l2Pool2d", "maxPool2d"), slides_a_window),
    **dict.fromkeys(("softmax", "layerNormalization"), reduces_some_axes),
    **dict.fromkeys(("where", "prelu"), broadcasts),
}


def does_real_work(case):
    """Return whether the case's one call meets its operator's condition, and gives varied results unlike its input."""
    node = case.graph.nodes[0]
    call, operator = node.resolved(case.graph.tensors), node.operator
    x, y = case.graph.inputs[node.primary_input], case.expected[node.outputs[0]].values
    if node.name in CONDITIONS:
        return CONDITIONS[node.name](call, x, y)
    if operator.family == "reduction":
        return reduces_some_axes(call, x, y)
    is_varied = len(np.unique(y)) > 1 and not np.array_equal(x, y)
    return is_varied and (list(operator.operands) != ["a", "b"] or broadcasts(call, x, y))


@pytest.mark.parametrize("name", OPERATORS)
def test_every_rank_and_data_type_has_a_case_that_is_not_trivial(suite, name):
    single_calls = (case for case in suite[name] if case.expected and len(case.graph.nodes) == 1)
    working = [case.graph for case in single_calls if case.level != "advisory" and does_real_work(case)]
    inputs = [graph.tensors[graph.nodes[0].primary_input] for graph in working]
    first_type, ranks = data_types_of(name)[0], set(ranks_of(name)) - {0}
    assert {x.rank for x in inputs if x.data_type == first_type} >= ranks
    assert {x.data_type for x in inputs} >= set(data_types_of(name))
    if max(ranks) == 8:
        assert {x.data_type for x in inputs if x.rank >= 6} >= set(data_types_of(name))
