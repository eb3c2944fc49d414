"""Invalid graphs. Each is a valid call with one small change that breaks one validation rule."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import location
from ..core.data_types import Array, Shape, data_type_of, is_float
from ..core.rules import RuleError, audit
from ..fixtures.case import Case, Level
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops.signature import MAX_TENSOR_COUNT, Parameter
from ..support.errors import InputError
from .draw import Recipe, draw_single_node, with_every_operand
from .sweeps import Subject
from .sweeps.options import pairs

# Rules that a backend need not enforce, each with its advisory reason: the spec has no step for the rule, or WPT
# accepts graphs that break it.
_OPEN_RULES = {
    **dict.fromkeys(("resample2d.axes.length", "expand.dimensions", "tile.dimensions"), "unstated-rule"),
    **dict.fromkeys(("quantizeLinear.scale.rank", "dequantizeLinear.scale.rank"), "accepted-by-wpt"),
    "convTranspose2d.groups.divide-inputs": "accepted-by-wpt",
}

_WRONG_TYPES = ("int32", "float16", "uint8", "float32", "uint32", "int64", "uint64", "int8")  # likeliest first
_SAME_SHAPE = {"scale": "zeroPoint", "indices": "updates"}  # operands whose shapes are also changed together

Change = tuple[str, CaseGraph]


def invalid_cases(operator: str, each: int) -> Iterator[Case]:
    """Yield up to `each` cases for every rule of the operator, from the changes that break the fewest other rules.

    The cases are the same for every seed.
    """
    found: defaultdict[str, dict[str, tuple[int, CaseGraph]]] = defaultdict(dict)
    for base in sorted(_valid_calls(operator), key=lambda graph: len(graph.nodes[0].arguments)):  # simplest first
        for change, graph in _changes(base):
            rule = rule_broken_by(graph)
            least = found[rule][change][0] if change in found.get(rule, ()) else math.inf
            if rule and least > 1 and (count := len(broken_rules(graph))) < least:
                found[rule][change] = count, graph
    for rule, changes in sorted(found.items()):
        fewest = min(count for count, _ in changes.values())
        best = [(change, graph) for change, (count, graph) in changes.items() if count == fewest]
        for change, graph in best[: 1 if rule.endswith(".value") else each]:
            yield _case(f"{operator} invalid {rule.removeprefix(operator + '.')}: {change}", rule, graph)
    # An operand that is too long for a size of 1 could be broadcast, so engines often fail to refuse it.
    all_ones = _call_of(Subject(operator).recipe(form="single", choices=with_every_operand(operator)))
    for change, graph in _changes(all_ones):
        if change.endswith("axis last is longer") and (rule := rule_broken_by(graph)) and len(broken_rules(graph)) == 1:
            yield _case(f"{operator} invalid {rule.removeprefix(operator + '.')}: {change} than 1", rule, graph)
    if operator == "identity":
        yield from _invalid_builds()


def _case(name: str, rule: str, graph: CaseGraph) -> Case:
    reason = _OPEN_RULES.get(rule, "")
    level = Level.ADVISORY if reason else Level.OPTIONAL
    return Case(name, graph, None, level=level, tags=("invalid", f"rule:{rule}"), advisory=reason)


def rule_broken_by(graph: CaseGraph) -> str:
    """Return the identifier of the first validation rule that the graph breaks, or "" if it breaks none."""
    try:
        graph.validate()
    except RuleError as error:
        return error.rule
    except (InputError, KeyError):
        pass  # it names too many outputs, or an operand that is gone: neither is a rule of the spec
    return ""


def broken_rules(graph: CaseGraph) -> list[str]:
    """Return every rule that a graph breaks, as far as validation can continue after the first."""
    with audit() as outcomes, contextlib.suppress(Exception):
        graph.changed().validate()
    return [rule for rule, held in outcomes.items() if not held]


def _valid_calls(operator: str) -> Iterator[CaseGraph]:
    """Yield the calls to start from: one with defaults, and enough others to use every option value."""
    recipes = list(pairs(Subject(operator)))
    recipes.sort(key=lambda recipe: (recipe.rank > 4, recipe.data_type != "float32"))
    yield _call_of(Subject(operator).recipe(plain=True, choices=with_every_operand(operator)))
    seen: set[tuple[str, str]] = set()
    for recipe in recipes:
        choices = {(key, str(value)) for key, value in recipe.choices.items() if key != "constants"} or {("", "")}
        if choices <= seen:
            continue
        seen |= choices
        yield _call_of(recipe)


def _call_of(recipe: Recipe) -> CaseGraph:
    """Return the call that `recipe` specifies, with one output. Each input repeats one value, to be short to store."""
    graph = draw_single_node(recipe, "invalid", evaluates=False).sketch.graph()
    node = replace(graph.nodes[0], outputs=graph.nodes[0].outputs[:1])
    inputs = {name: _filled(data_type_of(array), array.shape) for name, array in graph.inputs.items()}
    return CaseGraph(inputs, frozenset(), [node], node.outputs)


def _filled(data_type: str, shape: Shape) -> Array:
    return np.broadcast_to(np.array(is_float(data_type), data_type), shape)


def _changes(graph: CaseGraph) -> Iterator[Change]:
    """Yield each small change to a call, as its description and the changed graph. Some leave the graph valid."""
    node = graph.nodes[0]
    for name in graph.inputs:
        yield from _operand_changes(graph, name)
    rank = graph.tensors[next(node.operands())[1]].rank
    for parameter in node.operator.parameters.values():
        # The spec is inconsistent on whether `scales` is checked when `sizes` is given.
        if parameter.name == "scales" and "sizes" in node.arguments:
            continue
        for change, value in _argument_changes(parameter, node[parameter.name], rank):
            changed = Node(node.name, {**node.arguments, parameter.name: value}, node.outputs)
            used = {name: graph.inputs[name] for _, name in changed.operands()}
            yield f"{parameter.name} {change}", graph.changed(inputs=used, nodes=[changed])
    if "splits" in node.arguments:
        many = Node(node.name, {"input": "x", "splits": MAX_TENSOR_COUNT + 1}, node.outputs)
        yield (
            "splits too many",
            graph.changed(inputs={"x": _filled("float32", (MAX_TENSOR_COUNT + 1,))}, nodes=[many]),
        )


def _operand_changes(graph: CaseGraph, name: str) -> Iterator[Change]:
    """Yield the changes to one operand's data type and shape."""
    node, array = graph.nodes[0], graph.inputs[name]
    data_type, shape = data_type_of(array), array.shape
    parameter = next(parameter for parameter, operand in node.operands() if operand == name)
    limits = node.operator.limits
    if node.operator.traits.floats_only:  # the spec contradicts itself on their types
        return

    # The operands that must match this one change with it, so that only its own rule breaks.
    group = [name, *(operand for key, operand in node.operands() if limits[key].data_type_of == parameter)]
    for other in _WRONG_TYPES:
        if other != data_type:
            yield (
                f"{parameter} is {other}",
                graph.with_inputs({x: _filled(other, graph.inputs[x].shape) for x in group}),
            )
    shapes = {"has an extra axis": (*shape, 1), "has an extra leading axis": (1, *shape), "lacks an axis": shape[1:]}
    shapes |= {"is a scalar": (), "is a vector": shape[-1:]}
    for axis in dict.fromkeys([len(shape) - 1, 0, *range(len(shape))] if shape else []):
        where = "last" if axis == len(shape) - 1 else f"{axis}"
        for word, size in (("longer", shape[axis] + 1), ("shorter", shape[axis] - 1), ("1", 1), ("too long", 9)):
            shapes[f"axis {where} is {word}"] = location.replace(shape, axis, max(size, 1))
    same_rank = [operand for key, operand in node.operands() if limits[key].rank_of == parameter]
    twins = [operand for key, operand in node.operands() if _SAME_SHAPE.get(parameter) == key]
    for change, other_shape in shapes.items():
        if other_shape != shape:
            yield f"{parameter} {change}", graph.with_inputs({name: _filled(data_type, other_shape)})
            together = same_rank if len(other_shape) != len(shape) and same_rank else twins
            if together:
                arrays = {x: _filled(data_type_of(graph.inputs[x]), other_shape) for x in (name, *together)}
                yield f"{parameter} {change}, with {' and '.join(together)}", graph.with_inputs(arrays)


def _argument_changes(parameter: Parameter, value: Any, rank: int) -> Iterator[tuple[str, Any]]:
    """Yield the changes to an argument that is not a tensor, each as its description and the new value."""
    if parameter.type == "sequence<MLOperand>":
        yield "is empty", []
    elif isinstance(value, list):
        yield (
            "has an extra item",
            [*value, len(value) if parameter.name in ("axes", "permutation") else (value or [1])[-1]],
        )
        yield "lacks an item", value[:-1]
        yield "is empty", []
        if len(value) > 1:
            yield "repeats an item", [value[0], value[0], *value[2:]]
        for position, i in (("last", len(value) - 1), ("first", 0)) if value else ():
            for change, item in _item_changes(parameter, value[i], rank):
                yield f"{position} item {change}", [*value[:i], item, *value[i + 1 :]]
        if parameter.name == "splits":
            yield "has a zero", [*value, 0]
    elif value is not None and not parameter.is_operand:
        yield from _item_changes(parameter, value, rank)
    if parameter.name == "minValue":
        yield "is above maxValue", 1000


def _item_changes(parameter: Parameter, value: Any, rank: int) -> Iterator[tuple[str, Any]]:
    if parameter.choices:
        yield "is unknown", "unknown"
        yield from ((f"is {choice}", choice) for choice in parameter.choices if parameter.type == "MLOperandDataType")
    elif "unsigned long" in parameter.type:
        yield from {"is 0": 0, "is the rank": rank, "is one more": value + 1, "is one less": abs(value - 1)}.items()
        yield from {"is three more": value + 3, "is large": 99, "is negative": -1}.items()
        if parameter.type.startswith("sequence"):
            yield "is huge", 2**31
    elif "float" in parameter.type:
        yield from {"is 0": 0, "is negative": -1, "is tiny": 0.01}.items()
    elif parameter.type == "double":
        yield "is NaN", math.nan


def _invalid_builds() -> Iterator[Case]:
    """Yield the cases that break a rule of `input()` or `build()`, and not one of an operator."""

    def copy(source: str = "input", output: str = "output", shape: Shape = (2,)) -> CaseGraph:
        node = Node("identity", {"input": source}, (output,))
        return CaseGraph({source: _filled("float32", shape)}, frozenset(), [node], [output])

    graphs = {
        "input has a dimension of 0": copy(shape=(2, 0)),
        "input has an empty name": copy(source=""),
        "output has an empty name": copy(output=""),
        "there is no output": copy().changed(outputs=[]),
        "output is an input": copy().changed(outputs=["output", "input"]),
        "output is a constant": copy().changed(constants=frozenset(["input"]), outputs=["output", "input"]),
    }
    for change, graph in graphs.items():
        yield _case(f"identity invalid graph: {change}", rule_broken_by(graph), graph)
