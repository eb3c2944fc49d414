"""The traits of a case: short phrases, such as "negative indices", for properties that a fault may depend on."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..core.data_types import EXTENSION_FLOATS, TYPES, Array, data_type_of
from ..core.tensor import Tensor
from ..fixtures.case import Case
from ..graph.model import Graph
from ..graph.program import Node
from ..ops.signature import MAX_RANK

_SIZES = (4, 16, 64, 256, 4096)
_FLOAT_LIMITS = {"10": 10.0, "80": 80.0, "1e18": 1e18}  # near where exp overflows float16 and float32, and x * x
_INTEGER_LIMITS = {f"2^{bits}": 2**bits for bits in (24, 31, 53)}
_NEUTRAL_ITEMS = {"strides": 1, "dilations": 1, "scales": 1, "repetitions": 1, "starts": 0}
_NEUTRAL_ITEMS |= dict.fromkeys(("padding", "outputPadding", "beginningPadding", "endingPadding"), 0)
_OF_SHARED_CODE = re.compile(r".*(integers|indices|elements|rank).*|broadcasting|a constant.*|a later run|uses .*")


def traits_of(case: Case, run: int) -> list[str]:
    """Return the traits of a valid case's run with this index. It is called for every case, so it must be quick."""
    graph, tensors = case.graph, case.graph.tensors
    inputs = {**graph.inputs, **case.later_runs[run - 1].inputs} if run else graph.inputs
    traits = ["a later run"] if run else []
    for node in graph.nodes:
        traits += _node_traits(node, tensors, inputs)
    if len(graph.nodes) > 1:
        traits += _connection_traits(graph)
    if graph.constants:
        traits.append("a constant input")
    size = max(math.prod(tensor.shape) for tensor in tensors.values())
    return list(dict.fromkeys(traits + [f"over {limit} elements" for limit in _SIZES if size > limit]))


def implied_traits(rank: int | None, operators: Sequence[str]) -> list[str]:
    """Return the traits that follow from a case's highest rank and its operators, which reports store separately."""
    traits = [f"uses {name}" for name in operators] if len(operators) > 1 else []
    if rank is not None:
        traits += [f"rank {rank}", *(f"rank {lower} or more" for lower in range(1, min(rank, MAX_RANK) + 1))]
    return traits


def concerns_shared_code(trait: str) -> bool:
    """Return whether unrelated operators usually handle a trait in the same code, as they do types and shapes."""
    return (trait in TYPES and trait != "float32") or bool(_OF_SHARED_CODE.fullmatch(trait))


def is_graph(traits: Iterable[str]) -> bool:
    """Return whether a case with these traits has several operators, or a node that reads another."""
    return any(trait.startswith("uses ") or " feeding " in trait for trait in traits)


def _connection_traits(graph: Graph) -> Iterator[str]:
    """Yield the traits that an optimizer's rules match: which operator reads which, and what else reads a result."""
    producers = {name: node.name for node in graph.nodes for name in node.outputs}
    reads = [(name, node.name) for node in graph.nodes for name in dict.fromkeys(x for _, x in node.operands())]
    results = [name for name, _ in reads if name in producers]
    yield from (f"{producers[name]} feeding {reader}" for name, reader in reads if name in producers)
    if len(set(results)) < len(results):
        yield "a result that two nodes read"
    if not set(results).isdisjoint(graph.outputs):
        yield "an output that a node reads"
    if len(set(reads)) < len(reads):
        yield "two nodes of one operator on one operand"


def _node_traits(node: Node, tensors: Mapping[str, Tensor], inputs: Mapping[str, Array]) -> Iterator[str]:
    """Yield the traits of a node's data types, input values and arguments."""
    operator, primary = node.operator, tensors[node.primary_input]
    for parameter, name in node.operands():
        data_type = tensors[name].data_type
        if parameter in ("indices", "boxIndices"):
            yield f"{data_type} indices"
            if name in inputs and inputs[name].min(initial=0) < 0:
                yield "negative indices"
            continue
        yield from _type_traits(data_type)
        if name in inputs and not TYPES[data_type].is_packed:
            yield from _value_traits(inputs[name])
        if operator.parameters[parameter].is_option:
            yield parameter
    yield from (f"no {name}" for name in operator.operands if name not in node.arguments)
    if (output_type := tensors[node.outputs[0]].data_type) != primary.data_type:
        yield f"{output_type} output"
    if "b" in node.arguments:
        matrix_axes = -2 if operator.family == "matrix" else None
        if tensors[node["a"]].shape[:matrix_axes] != tensors[node["b"]].shape[:matrix_axes]:
            yield "broadcasting"
    for name, value in node.arguments.items():
        if name not in operator.operands and name != "label" and value != operator.parameters[name].default:
            yield from _argument_traits(name, value)
    yield from (f"{name}={node[name]}" for name, parameter in operator.parameters.items() if parameter.choices)
    if "axis" in operator.parameters and (axis := node["axis"]) is not None:
        yield "the last axis" if axis == primary.rank - 1 else "an axis before the last"


def _argument_traits(name: str, value: Any) -> Iterator[str]:
    """Yield the traits of an argument that is not an operand, and whose value is not its default."""
    if isinstance(value, bool | str):
        yield f"{name}={value}"
    elif name == "axis":
        yield "an axis after the first" if value else "the first axis"
    elif not isinstance(value, list | tuple):
        yield name
        if isinstance(value, int | float) and value <= 0:
            yield f"negative {name}" if value else f"{name}=0"
    elif name in _NEUTRAL_ITEMS or name == "windowDimensions":
        if any(item != _NEUTRAL_ITEMS.get(name) for item in value):
            yield name
        if len(set(value)) > 1:
            yield f"unequal {name}"
    elif name == "axes":
        yield ("empty axes", "one axis", "several axes")[min(len(value), 2)]
        if list(value) != sorted(value):
            yield "unsorted axes"
    else:
        yield name


@cache
def _type_traits(data_type: str) -> tuple[str, ...]:
    record = TYPES[data_type]
    if record.is_float:
        return data_type, "floats"
    return data_type, "integers", f"{record.bits}-bit integers", f"{'signed' if record.lowest else 'unsigned'} integers"


def _value_traits(array: Array) -> Iterator[str]:
    """Yield the traits of an input's values: their signs and magnitudes, NaN and infinities."""
    if data_type_of(array) in EXTENSION_FLOATS:  # ml_dtypes warns of comparing a NaN
        array = array.astype(np.float32)
    low, high = array.min(initial=0).item(), array.max(initial=0).item()
    is_float, is_negative = isinstance(low, float), low < 0
    if is_float and not math.isfinite(high - low):
        yield from (text for text, test in (("NaN", np.isnan), ("infinities", np.isinf)) if test(array).any())
        is_negative, finite = bool((array < 0).any()), array[np.isfinite(array)]
        low, high = finite.min(initial=0).item(), finite.max(initial=0).item()
    if is_negative:
        yield "negative values"
    for text, limit in (_FLOAT_LIMITS if is_float else _INTEGER_LIMITS).items():
        if max(high, -low) > limit:
            yield f"{'values' if is_float else 'integers'} beyond {text}"
