"""Seeded values for the inputs of a user's graph, chosen to suit the operators that read them.

Each operator asks for a range of values, which is passed backwards through the graph until it reaches an input.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from ..core.data_types import EIGHT_BIT_FLOATS, TYPES, Array, convert, is_float
from ..core.tensor import Tensor
from ..graph.model import Graph
from ..graph.program import Node
from ..ops.traits import Kind
from .families import FAMILIES
from .sparse import ROUNDED_TERMS
from .values import STYLES, Domain, as_tensor, ordinary

_MAX_DRAWN = 1_000_003  # a larger tensor repeats these; it is prime, so that the repeats line up with no axis
_SIGNED_SUMS = {"reduceSum", "reduceMean", "cumulativeSum", "averagePool2d"}
_SUMS = _SIGNED_SUMS | {"reduceL1", "reduceL2", "reduceSumSquare", "l2Pool2d"}
# Operators whose result is positive if all their operands are.
_KEEP_POSITIVE = _SIGNED_SUMS | {
    *("add", "mul", "div", "max", "min", "reciprocal", "relu", "leakyRelu", "clamp", "tanh"),
    *("reduceMax", "reduceMin", "maxPool2d", "resample2d", "matmul", "gemm", "conv2d", "convTranspose2d"),
}


@dataclass(frozen=True, slots=True)
class _Need:
    """The values that suit one use of an operand."""

    low: float
    high: float
    is_strict: bool = False  # other values would be invalid, and not just less informative
    nonzero: bool = False
    density: float = 1.0  # the share of the elements that are not zero
    values: Array | None = None  # particular values in row-major order, for a use that a range does not describe


def draw_inputs(graph: Graph, names: Collection[str], seed: str) -> dict[str, Array]:
    """Return values for the named inputs and constants of a valid graph. The same seed gives the same values."""
    needs: dict[str, list[_Need]] = {name: [] for name in graph.tensors}
    drawn = set(names)  # and the operands that depend on them
    for node in graph.nodes:
        if any(name in drawn for _, name in node.operands()):
            drawn.update(node.outputs)
    for node in reversed(graph.nodes):
        of_outputs = [need for name in node.outputs for need in needs[name]]
        for parameter, name in node.operands():
            if name in drawn and node.outputs:
                needs[name] += [passed for need in of_outputs if (passed := _passed_back(graph, node, parameter, need))]
                needs[name] += filter(None, [_need_of(graph, node, parameter, drawn, _random(seed, name, "use"))])
    return {name: _draw(graph.tensors[name], needs[name], _random(seed, name)) for name in names}


def _random(*words: str) -> Random:
    """Return a generator that is seeded by some text. JSON allows lone surrogates in it."""
    return Random(" ".join(words).encode(errors="surrogatepass"))


def _need_of(graph: Graph, node: Node, parameter: str, drawn: Collection[str], random: Random) -> _Need | None:
    """Return what a node itself needs of one operand, or None if any values will do.

    `drawn` names the operands whose values depend on what is drawn.
    """
    traits, family = node.operator.traits, FAMILIES[node.name]
    tensor, output = graph.tensors[dict(node.operands())[parameter]], graph.tensors[node.outputs[0]]
    record, count = TYPES[tensor.data_type], min(math.prod(tensor.shape), _MAX_DRAWN)
    if parameter in ("indices", "boxIndices"):
        return _indices(graph, node, tensor, random)
    if parameter == "condition" or node.name.startswith("logical") or node.name in ("reduceAll", "reduceAny"):
        return _Need(0, 1)
    if parameter == "scale":
        is_quantization = traits.quantizes or traits.dequantizes
        is_fine = is_quantization and not TYPES[graph.tensors[node["zeroPoint"]].data_type].is_packed
        return _Need(0.04, 0.14, is_strict=True) if is_fine else _Need(0.5, 1.5, is_strict=True)
    if parameter == "zeroPoint" and tensor.data_type in EIGHT_BIT_FLOATS:  # engines take no other
        return _Need(0, 0, values=np.zeros(1))
    if parameter == "zeroPoint":
        middle = 0 if record.is_signed else min(record.highest + 1, 256) // 2
        return _Need(middle - 3, middle + 3)
    if traits.converts and not is_float(output.data_type):
        return _Need(*TYPES[output.data_type].range, is_strict=True)
    if node.name in ("equal", "notEqual"):  # few distinct values, so that some are equal
        return _Need(-math.inf, math.inf, values=np.array(random.choices((1, 2, 3), k=count)))
    if family.needs != "ordinary" and record.is_float:
        values = STYLES[family.needs](random, tensor.data_type, count, Domain())
        return _Need(-math.inf, math.inf, values=np.array(values))
    if parameter == "peepholeWeight":  # zero for the output gate, on which the spec and engines disagree
        weights = np.reshape(ordinary(random, "float32", count, Domain(-1, 1)), (-1, 3, tensor.shape[-1] // 3))
        return _Need(-1, 1, values=np.where([[True], [False], [True]], weights, 0))
    if need := _need_of_reduction(graph, node, parameter, drawn):
        return need
    domain = family.domains.get(parameter) or family.domains.get("")
    if node.name == "reciprocal":
        domain = Domain(nonzero=True)
    return _from_domain(domain, tensor.data_type) if domain else None


def _need_of_reduction(graph: Graph, node: Node, parameter: str, drawn: Collection[str]) -> _Need | None:
    """Return the need of an operand whose elements are summed or multiplied together, or None for any other."""
    traits, tensor = node.operator.traits, graph.tensors[dict(node.operands())[parameter]]
    if traits.states and parameter in ("weight", "recurrentWeight"):
        need = _terms(graph, tensor.data_type, tensor.shape[-1], are_weights=True)
        limit = 1.5 * need.high if parameter == "weight" else need.high**2  # so that errors do not grow over the steps
        return replace(need, low=-limit, high=limit)
    terms = tensor.shape[node["axis"]] if traits.reduces_axis else node.define(graph.tensors)[0].terms
    if node.name == "reduceProduct":  # near 1, so that no partial product overflows
        size, spread = 3 if terms < 16 else 1, min(0.7, terms**-0.5)
        return _Need(1 - spread, 1 + spread) if is_float(tensor.data_type) else _Need(-size, size, nonzero=True)
    factors = [factor for factor in traits.factors[:2] if node[factor] in drawn]
    if is_float(tensor.data_type) and (node.name in _SUMS or parameter in factors[-1:]):
        return _terms(graph, tensor.data_type, terms, are_weights=bool(factors))
    return None


def _terms(graph: Graph, data_type: str, count: int, are_weights: bool) -> _Need:
    """Return values for a sum of `count` floats. A long sum gets mostly zeros, which keeps its error bound tight.

    Weights are scaled so that a layer's outputs are about as large as its inputs.
    """
    enough = ROUNDED_TERMS[data_type]
    if sum(1 for node in graph.nodes if node.operator.traits.factors) > 1:  # each layer magnifies the earlier errors
        enough = math.isqrt(enough)
    nonzero = enough if count > 3 * enough else count
    limit = nonzero**-0.5 if are_weights else 4
    return _Need(-limit, limit, density=nonzero / count)


def _from_domain(domain: Domain, data_type: str) -> _Need:
    """Return the range in which the suites draw an operand."""
    if is_float(data_type):
        return _Need(domain.low, domain.high, is_strict=domain.low > 0, nonzero=domain.nonzero)
    low, high = domain.integers if TYPES[data_type].is_signed else domain.unsigned or domain.integers
    return _Need(low, high, nonzero=domain.nonzero)


def _indices(graph: Graph, node: Node, tensor: Tensor, random: Random) -> _Need:
    """Return indices that are in range, and distinct if possible, since a scatter may apply repeats in any order."""
    shape = graph.tensors[node.primary_input].shape
    if node.operator.traits.indexes_leading_axes:
        sizes = shape[: tensor.shape[-1]]
        rows = _distinct_below(math.prod(sizes), math.prod(tensor.shape[:-1]), random)
        return _Need(0, min(sizes) - 1, is_strict=True, values=np.stack(np.unravel_index(rows, sizes), -1))
    axis = node["axis"] if "axis" in node.operator.parameters else 0
    if node.name.endswith("Elements"):  # each line along the axis is the same indices, shifted by a random offset
        line = _distinct_below(shape[axis], tensor.shape[axis], random)
        others = [size for i, size in enumerate(tensor.shape) if i != axis]
        offsets = _distinct_below(shape[axis], math.prod(others), random).reshape(*others, 1)
        values = np.moveaxis((offsets + line) % shape[axis], -1, axis)
    else:
        values = _distinct_below(shape[axis], math.prod(tensor.shape), random)
    return _Need(0, shape[axis] - 1, is_strict=True, values=values)


def _distinct_below(limit: int, count: int, random: Random) -> Array:
    """Return `count` integers from 0 up to `limit`, which repeat only if there are too few."""
    domain = Domain(integers=(0, limit - 1), unsigned=(0, limit - 1))
    return np.array(ordinary(random, "int64", count, domain))


def _passed_back(graph: Graph, node: Node, parameter: str, need: _Need) -> _Need | None:
    """Return what an operand needs so that the node's output meets `need`, or None if nothing follows from that."""
    traits = node.operator.traits
    if traits.converts or (traits.kind is Kind.MOVEMENT and parameter not in ("indices", "condition")):
        if traits.converts and is_float(graph.tensors[node["input"]].data_type) and not is_float(node["dataType"]):
            need = replace(need, low=max(need.low, 1) if need.nonzero else need.low, high=need.high + 0.5)  # truncated
        keeps_order = traits.converts or node.name in ("identity", "reshape")
        return need if keeps_order or not need.is_strict else replace(need, values=None)
    if node.name in _KEEP_POSITIVE and (need.nonzero or (need.is_strict and need.low > 0)):
        return _Need(0.05, math.inf, is_strict=True)
    return None


def _allows(need: _Need, values: Array) -> bool:
    """Return whether particular values are valid for a use."""
    if need.nonzero and not values.all():
        return False
    return not need.is_strict or bool(need.low <= values.min() and values.max() <= need.high)


def _common_range(needs: list[_Need]) -> tuple[float, float]:
    """Return the intersection of some ranges. One that contradicts the stricter or earlier ones is ignored."""
    low, high = -math.inf, math.inf
    for need in sorted(needs, key=lambda need: not need.is_strict):
        if max(low, need.low) <= min(high, need.high):
            low, high = max(low, need.low), min(high, need.high)
    return low, high


def _draw(tensor: Tensor, needs: list[_Need], random: Random) -> Array:
    """Return values for an input that meet its needs."""
    data_type, count = tensor.data_type, min(math.prod(tensor.shape), _MAX_DRAWN)
    if not is_float(data_type):
        needs = [_Need(*TYPES[data_type].range, is_strict=True), *needs]
    for need in needs:
        if need.values is not None and all(_allows(other, need.values) for other in needs if other is not need):
            return convert(np.resize(need.values, tensor.shape), data_type)
    low, high = _common_range(needs)
    if high - low > 2**30:  # nothing limits the values, so they get the suites' usual range
        low, high = _common_range([*needs, _from_domain(Domain(unsigned=(0, 255)), data_type)])
    nonzero = any(need.nonzero for need in needs)
    if is_float(data_type):  # drawn in a range that is 1 to 10 wide, which holds thousands of short decimals
        scale = 10.0 ** -math.floor(math.log10(high - low or 1))
        domain = Domain(low * scale, max(high * scale, low * scale + 0.5))
        values = [x / scale for x in ordinary(random, data_type, count, domain)]
    else:
        ends = math.ceil(low), max(math.ceil(low), math.floor(high))
        values = ordinary(random, data_type, count, Domain(integers=ends, unsigned=ends, nonzero=nonzero))
    if low <= 0 and not nonzero and (density := min((need.density for need in needs), default=1)) < 1:
        values = [x if random.random() < density else 0 for x in values]
    return np.resize(as_tensor(values, data_type, (count,)), tensor.shape)
