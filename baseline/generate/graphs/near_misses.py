"""Near misses: a formula with one thing changed, so that the rule which matches the formula must not fire.

An optimizer's rule has a condition on each constant, option, operand and reader of its pattern. So each of those is
changed in turn, whichever conditions a given optimizer remembers to check.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ...core.data_types import Array, is_float
from ...fixtures.case import Case
from ...graph.disputes import disputed_node
from ...graph.model import CaseGraph
from ...graph.program import Node
from ..drafts import graph_case
from ..expressions import Builder, Value
from ..sketch import Sketch
from .formulas import FORMULAS, Formula

Change = Callable[[CaseGraph, int], CaseGraph]  # takes a graph and the position of a node

_ARITHMETIC = ("add", "sub", "mul", "div", "max", "min")
_SIMILAR = {"add": "sub", "sub": "add", "div": "mul", "max": "min", "min": "max", "reduceMean": "reduceSum"}
_SIMILAR |= {"reduceSum": "reduceMean", "reduceMax": "reduceMin", "sigmoid": "tanh", "erf": "tanh"}
_NEEDING_POSITIVES = ("sqrt", "log", "pow", "reciprocal")
_NUMBERS = ("alpha", "beta", "minValue", "maxValue", "epsilon")


class Variant(NamedTuple):
    """One case of a formula, before it is built."""

    name: str
    operators: tuple[str, ...]
    formula: Formula
    data_type: str = "float32"
    change: Callable[[CaseGraph], CaseGraph] = lambda graph: graph

    def graph(self, seed: str) -> CaseGraph:
        """Return the graph, with random data."""
        return self.change(self.formula.graph(seed, self.data_type))

    def case(self, name: str, seed: str) -> Case:
        """Draw the data, and compute the expected outputs."""
        return graph_case(name, self.graph(seed))


def _with_node(graph: CaseGraph, position: int, *nodes: Node, **parts: Any) -> CaseGraph:
    return graph.changed(nodes=[*graph.nodes[:position], *nodes, *graph.nodes[position + 1 :]], **parts)


def _with_arguments(graph: CaseGraph, position: int, **arguments: Any) -> CaseGraph:
    node = graph.nodes[position]
    return _with_node(graph, position, replace(node, arguments={**node.arguments, **arguments}))


def _with_operator(operator: str, graph: CaseGraph, position: int) -> CaseGraph:
    return _with_node(graph, position, replace(graph.nodes[position], name=operator))


def _as_output(graph: CaseGraph, position: int) -> CaseGraph:
    return graph.changed(outputs=(*graph.outputs, graph.nodes[position].outputs[0]))


def _read_again(graph: CaseGraph, position: int) -> CaseGraph:
    reader = Node("abs", {"input": graph.nodes[position].outputs[0]}, ("again",))
    return graph.changed(nodes=[*graph.nodes, reader], outputs=(*graph.outputs, "again"))


def _reading_another(parameter: str, graph: CaseGraph, position: int) -> CaseGraph:
    """Return the graph with one operand of a node reversed, so that it is no longer the tensor that others read.

    Reversing keeps the operand's shape and range of values.
    """
    node = graph.nodes[position]
    other = Node("reverse", {"input": node[parameter]}, ("other",))
    return _with_node(graph, position, other, replace(node, arguments={**node.arguments, parameter: "other"}))


def _reading_a_copy(parameter: str, producer: Node, graph: CaseGraph, position: int) -> CaseGraph:
    """Return the graph in which one node reads a copy of `producer`, which runs on other data, in place of its result.

    An example is `exp(x - max) / sum(exp(x))`. An optimizer may match the second `exp` without checking that it is the
    first. The copy reads the formula's input if it can, and otherwise the reversed input of `producer`.
    """
    source, x = graph.tensors[producer.primary_input], graph.tensors["x"]
    fits = source is not x and (source.data_type, source.shape) == (x.data_type, x.shape)
    reader = _with_arguments(graph, position, **{parameter: "copy"}).nodes[position]
    graph = _with_node(graph, position, replace(producer, outputs=("copy",)), reader)
    if fits and producer.name not in _NEEDING_POSITIVES:
        return _with_arguments(graph, position, **{producer.operator.primary_input: "x"})
    return _reading_another(producer.operator.primary_input, graph, position)


def _with_constant(parameter: str, edit: Callable[[Array], Array], graph: CaseGraph, position: int) -> CaseGraph:
    values = graph.inputs[graph.nodes[position][parameter]]
    inputs = {**graph.inputs, "changed": np.asarray(edit(values), values.dtype)}
    changed = graph.changed(inputs=inputs, constants=frozenset({*graph.constants, "changed"}))
    return _with_arguments(changed, position, **{parameter: "changed"}).pruned()


def _constant_changes(node: Node, values: Array, shape: tuple[int, ...]) -> Iterator[tuple[str, Callable[..., Array]]]:
    """Yield the edits of a node's constant. `shape` is that of the node's result."""
    if node.name == "pow":
        yield "changed", lambda x: x + 2  # a fraction would be undefined for a negative base
    elif values.size == 1:
        yield "changed", lambda x: x * 1.0625 if x.any() else x + 0.5
        if node.name in _ARITHMETIC and shape and shape[-1] > 1:  # a rule may read only the first element
            yield "is-a-vector", lambda x: x + np.arange(shape[-1]) / 8
            yield "adds-an-axis", lambda x: x.reshape((1,) * (len(shape) + 1))
    elif values.ndim == 1 and node.name in _ARITHMETIC:
        yield "is-a-column", lambda x: x[:, None]


def _option_changes(node: Node, rank: int) -> Iterator[tuple[str, Any]]:
    """Yield each option of a node with another value. `rank` is that of its primary input."""
    for option, value in node.arguments.items():
        if option == "axis":
            yield option, (value - 1) % rank
        elif option == "axes" and len(value) < rank:
            yield option, sorted((axis - 1) % rank for axis in value)
        elif option == "permutation":
            yield option, [*value[:-2], value[-1], value[-2]]
        elif option == "newShape":  # at the first two sizes that differ
            for i in [i for i in range(len(value) - 1) if value[i] != value[i + 1]][:1]:
                yield option, [*value[:i], value[i + 1], value[i], *value[i + 2 :]]
        elif option in ("keepDimensions", "bTranspose"):
            yield option, not value
        elif option in _NUMBERS:
            yield option, value + 0.25
        elif option == "starts" and any(value):
            yield option, [max(start - 1, 0) for start in value]


def _changes(graph: CaseGraph, node: Node, reads: Counter[str]) -> Iterator[tuple[str, Change]]:
    """Yield the changes to one node, with the words for each. Some may make the graph invalid."""
    result = graph.tensors[node.outputs[0]]
    if node.outputs[0] not in graph.outputs:
        yield "is-output", _as_output
        if is_float(result.data_type):
            yield "is-read-again", _read_again
    if node.name in (*_ARITHMETIC, "matmul") and node["a"] != node["b"]:
        yield "swapped", lambda graph, i: _with_arguments(graph, i, a=node["b"], b=node["a"])
    elif node.name == "concat" and len(set(node["inputs"])) > 1:
        yield "swapped", partial(_with_arguments, inputs=node["inputs"][::-1])
    readers = {other.name for other in graph.nodes if any(x in node.outputs for _, x in other.operands())}
    if node.name in _SIMILAR and (readers.isdisjoint(_NEEDING_POSITIVES) or node.name in ("reduceMean", "reduceSum")):
        yield f"becomes-{_SIMILAR[node.name]}", partial(_with_operator, _SIMILAR[node.name])
    for option, value in _option_changes(node, graph.tensors[node.primary_input].rank):
        yield f"{option}-changed", partial(_with_arguments, **{option: value})
    for parameter, name in node.operands() if node.name != "concat" else ():
        if name not in graph.constants and reads[name] > 1:
            yield f"{parameter}-is-another", partial(_reading_another, parameter)
            for producer in graph.nodes:
                if producer.outputs == (name,) and producer.name != "concat":
                    yield f"{parameter}-is-recomputed", partial(_reading_a_copy, parameter, producer)
        elif name in graph.constants and is_float(graph.tensors[name].data_type):
            for words, edit in _constant_changes(node, graph.inputs[name], result.shape):
                yield f"{parameter}-{words}", partial(_with_constant, parameter, edit)


def _is_valid(graph: CaseGraph, changed: CaseGraph, position: int) -> bool:
    """Return whether a change to one node leaves the graph valid. Most keep its shape, and need no further check."""
    old, new = graph.nodes[position], changed.nodes[position]
    if len(changed.nodes) > len(graph.nodes) or (new is old and changed.outputs != graph.outputs):
        return True
    try:
        tensors = {**graph.tensors, **changed.sources}
        if [y.shape for y in new.define(tensors)] != [tensors[name].shape for name in old.outputs]:
            changed.validate()
    except TypeError:
        return False
    return not disputed_node(new, tensors)


@cache
def variants(formula: Formula) -> list[Variant]:
    """Return a formula's cases: itself, its other data types, and its near misses."""
    graph, stem = formula.graph("", "float32"), f"{formula.operator} {{}} formula {formula.name}"

    def variant(words: str, changed: CaseGraph = graph, data_type: str = "float32", **fields: Any) -> Variant:
        name = ", ".join(filter(None, (stem.format(data_type), words)))
        operators = tuple(dict.fromkeys((formula.operator, *changed.operator_names)))
        return Variant(name, operators, formula, data_type, **fields)

    found = [variant("")]
    if not formula.has_near_misses:
        return found
    found.append(variant("", data_type="float16"))
    if graph.constants:
        found.append(variant("no-constants", change=lambda graph: graph.changed(constants=frozenset())))
    for words, position, change in _named_changes(graph):
        if _is_valid(graph, changed := change(graph, position), position):
            found.append(variant(words, changed, change=partial(_at, position, change)))
    return found


def _named_changes(graph: CaseGraph) -> Iterator[tuple[str, int, Change]]:
    """Yield the changes to each node, with their words in a case's name and the node's position."""
    reads, seen = Counter(name for node in graph.nodes for _, name in node.operands()), Counter[str]()
    for position, node in enumerate(graph.nodes):
        seen[node.name] += 1
        for words, change in _changes(graph, node, reads):
            yield f"{node.name}-{seen[node.name]} {words}", position, change


def near_miss(name: str, x: Value) -> Value:
    """Add a formula and any near misses, such as "gelu, mul-2 swapped", on a value, and return the result.

    Raise TypeError if they do not suit its shape.
    """
    stem, *wanted = name.split(", ")
    formula = next(formula for formula in FORMULAS if formula.name == stem)
    if len(formula.shape) == 4 != x.rank:
        raise TypeError(f"the formula {stem} needs rank 4")
    sketch, apart = x.builder.sketch, Sketch(str(x.builder.sketch.random.random()), chained=True, evaluates=False)
    formula.build(Builder(apart, x.tensor.data_type).input(*x.shape))
    graph = apart.graph()
    changes = [(position, change) for words, position, change in _named_changes(graph) if words in wanted]
    if len(changes) < len(wanted):
        raise TypeError(f"there is no near miss {name} at the shape {x.shape}")
    for position, change in changes:
        graph = change(graph, position)
    return replace(x, name=sketch.include(graph, x=x.name)[-1])


def _at(position: int, change: Change, graph: CaseGraph) -> CaseGraph:
    return change(graph, position)
