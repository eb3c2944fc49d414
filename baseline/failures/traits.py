"""The traits of a case: short phrases, such as "negative indices", for properties that a fault may depend on."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..core.data_types import EXTENSION_FLOATS, TYPES, Array, data_type_of
from ..core.tensor import Tensor
from ..fixtures.case import Case
from ..graph.model import Graph
from ..graph.program import Node
from ..ops import OPERATORS
from ..ops.signature import MAX_RANK

_SIZES = (4, 16, 64, 256, 4096)
_FLOAT_LIMITS = {"10": 10.0, "80": 80.0, "1e18": 1e18}  # near where exp overflows float16 and float32, and x * x
_INTEGER_LIMITS = {f"2^{bits}": 2**bits for bits in (24, 31, 53)}
_NEUTRAL_ITEMS = {"strides": 1, "dilations": 1, "scales": 1, "repetitions": 1, "starts": 0}
_NEUTRAL_ITEMS |= dict.fromkeys(("padding", "outputPadding", "beginningPadding", "endingPadding"), 0)
_ROUND_CONSTANTS = frozenset((-1, 0, 0.5, 1, 2, 3, 4, 6))  # any other value would set a case apart by accident
_READ_TWICE, _READ_OUTPUT = "a result that two nodes read", "an output that a node reads"
_TWINS = "two nodes of one operator on one operand"
_OF_SHARED_CODE = re.compile(
    rf".*(integers|indices|elements|rank).*|broadcasting|a constant.*|a later run|{_READ_TWICE}|{_READ_OUTPUT}|{_TWINS}"
)
_OF_OPERATORS = re.compile(r"uses (\w+)|(\w+) with .*|(\w+) feeding (\w+).*")


def traits_of(case: Case, run: int, *, by_node: bool = False) -> list[str]:
    """Return the traits of a valid case's run with this index. It is called for every case, so it must be quick.

    A graph also gets traits that name their node, such as "pad with mode=edge". With `by_node`, so does a single node.
    """
    graph, tensors = case.graph, case.graph.tensors
    inputs = {**graph.inputs, **case.later_runs[run - 1].inputs} if run else graph.inputs
    traits = ["a later run"] if run else []
    for node in graph.nodes:
        own = list(_setting_traits(node, tensors))
        if by_node or len(graph.nodes) > 1:
            own += _matched_traits(node, graph)
            traits += [f"{node.name} with {trait}" for trait in own]
        traits += [*_operand_traits(node, tensors, inputs), *own]
    if len(graph.nodes) > 1:
        traits += _connection_traits(graph)
    if graph.constants:
        traits.append("a constant input")
    size = max(math.prod(tensor.shape) for tensor in tensors.values())
    return list(dict.fromkeys(traits + [f"over {limit} elements" for limit in _SIZES if size > limit]))


def implied_traits(rank: int | None, operators: Sequence[str]) -> list[str]:
    """Return the traits that follow from a case's highest rank and its operators, which reports store separately."""
    traits = [f"uses {name}" for name in operators]
    if rank is not None:
        traits += [f"rank {rank}", *(f"rank {lower} or more" for lower in range(1, min(rank, MAX_RANK) + 1))]
    return traits


def concerns_shared_code(trait: str) -> bool:
    """Return whether unrelated operators usually handle a trait in the same code, as they do types and shapes."""
    return (trait in TYPES and trait != "float32") or bool(_OF_SHARED_CODE.fullmatch(trait))


def is_graph(traits: Iterable[str]) -> bool:
    """Return whether a case with these traits has several nodes."""
    uses = 0
    for trait in traits:
        uses += trait.startswith("uses ")
        if uses > 1 or " feeding " in trait or trait == _TWINS:
            return True
    return False


def is_structural(trait: str) -> bool:
    """Return whether a trait is about a node that it names, or about how two nodes are connected."""
    return bool(_OF_OPERATORS.fullmatch(trait))


def operators_in(traits: Iterable[str]) -> set[str]:
    """Return the operators that some traits name."""
    matches = filter(None, map(_OF_OPERATORS.fullmatch, traits))
    return {name for match in matches for name in match.groups() if name in OPERATORS}


def _connection_traits(graph: Graph) -> Iterator[str]:
    """Yield which operator reads which, and what else reads the same operand."""
    producers = {name: node.name for node in graph.nodes for name in node.outputs}
    readers = defaultdict[str, list[Node]](list)
    for node in graph.nodes:
        for parameter, name in node.operands():
            if not readers[name] or readers[name][-1] is not node:
                readers[name].append(node)
            if producer := producers.get(name):
                yield from (f"{producer} feeding {node.name}", f"{producer} feeding another node")
                if "b" in node.arguments or parameter != node.operator.primary_input:
                    yield f"{producer} feeding {node.name} as {parameter}"
    for name, nodes in readers.items():
        if name in producers and name in graph.outputs:
            yield from (_READ_OUTPUT, f"{producers[name]} with {_READ_OUTPUT}")
        if len(nodes) == 1:
            continue
        if name in producers:
            yield from (_READ_TWICE, f"{producers[name]} with {_READ_TWICE}")
        if len({node.name for node in nodes}) < len(nodes):
            yield _TWINS
        yield from (f"{x.name} with a shared {'constant' if name in graph.constants else 'operand'}" for x in nodes)


def _matched_traits(node: Node, graph: Graph) -> Iterator[str]:
    """Yield what else an optimizer's rule may ask of a node: its type, its constants, and its exact axes."""
    if (data_type := graph.tensors[node.primary_input].data_type) != "float32":
        yield data_type
    for name, parameter in node.operator.parameters.items():
        value = node.arguments.get(name, parameter.default)
        if name in ("axes", "permutation") and value is not None:
            yield f"{name}={list(value)}"
        elif isinstance(value, bool):
            yield f"{name}={value}"
        elif name in node.operator.operands and isinstance(value, str) and value in graph.constants:
            yield f"a constant {name}"
            if name in ("a", "b") and "b" in node.arguments:
                yield from _constant_traits(
                    name, graph.weights[value], graph.tensors[node["b" if name == "a" else "a"]]
                )


def _constant_traits(parameter: str, constant: Array, other: Tensor) -> Iterator[str]:
    """Yield the traits of the constant in an operator of two operands, of which `other` is the other."""
    if constant.size > 1:
        yield "a constant of several elements"
        if constant.shape[-1] == 1:
            yield "a constant with a last axis of 1"
    else:
        yield "a constant of one element"
        if (value := float(constant.item())) in _ROUND_CONSTANTS:
            yield f"{parameter}={value:g}"
    if constant.ndim > other.rank:
        yield "a constant of higher rank"


def _operand_traits(node: Node, tensors: Mapping[str, Tensor], inputs: Mapping[str, Array]) -> Iterator[str]:
    """Yield the traits of a node's data types and input values."""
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


def _setting_traits(node: Node, tensors: Mapping[str, Tensor]) -> Iterator[str]:
    """Yield the traits of how a node is called: its options, its optional operands and its output's type."""
    operator, primary = node.operator, tensors[node.primary_input]
    for name in operator.operands:
        if name not in node.arguments:
            yield f"no {name}"
        elif operator.parameters[name].is_option:
            yield name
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
