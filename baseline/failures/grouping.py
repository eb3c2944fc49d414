"""Whether two shrunk failures show one fault."""

import math
from collections.abc import Iterator, Mapping

from ..backends.protocol import ReplyKind
from ..core.data_types import Array, is_float
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops import OPERATORS
from .shrinking.nodes import FILLERS, alone
from .trial import Failure

# They are around each integer kernel, whichever is at fault.
_QUANTIZATION = {name for name, each in OPERATORS.items() if each.traits.quantizes or each.traits.dequantizes}


def with_plain_consumer(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Each call that another reads, followed only by a reshape, which depends on its build-time shape.

    If that fails too, the fault is the call's, and its consumers only change how it shows.
    """
    read = {name for node in graph.nodes for _, name in node.operands()}
    for node in graph.nodes:
        for name in sorted(read.intersection(node.outputs)):
            flat = Node("reshape", {"input": name, "newShape": [math.prod(values[name].shape)]}, (f"{name} flat",))
            yield alone(graph, node, values).changed(nodes=[node, flat], outputs=flat.outputs)


def operators_of(failure: Failure) -> frozenset[str]:
    """The operators that matter: in a graph, those that no filler could replace."""
    names = frozenset(failure.case.graph.operator_names)
    if len(failure.case.graph.nodes) == 1:
        return names
    names = frozenset(map(_as_optimizers_see, names.difference(FILLERS)))
    return names - _QUANTIZATION or names


def _calls_of(failure: Failure) -> set[tuple[object, ...]]:
    """Those operators, each with what it could not do without. A cast to a float is not a cast to an integer."""
    graph, operators = failure.case.graph, operators_of(failure)
    return {
        (name, *_options_of(node), node.operator.traits.converts and is_float(graph.tensors[node.outputs[0]].data_type))
        for node in graph.nodes
        if (name := _as_optimizers_see(node.name)) in operators
    }


def _options_of(node: Node) -> list[str]:
    return sorted(name for name in node.arguments if node.operator.parameters[name].is_option)


def _as_optimizers_see(name: str) -> str:
    """They treat all reductions alike."""
    return family if (family := OPERATORS[name].family) == "reduction" else name


def same_fault(known: Failure, new: Failure) -> bool:
    if known.earlier or new.earlier:  # the victim is whatever came next
        return bool(_culprits(known) & _culprits(new))
    if (call := _misshapen_call(known)) or _misshapen_call(new):
        return call == _misshapen_call(new)
    if known.manner != new.manner:
        return False
    if known.reply.kind is ReplyKind.ERROR:  # the same message, whichever operator drew it
        return True
    if len(known.case.graph.nodes) == 1:
        return operators_of(known) <= set(new.case.graph.operator_names)
    shared = _calls_of(known) & _calls_of(new)
    return len(new.case.graph.nodes) > 1 and bool(shared or not operators_of(known))


def _culprits(failure: Failure) -> set[str]:
    return {name for case in failure.earlier for name in case.graph.operator_names}


def _misshapen_call(failure: Failure) -> tuple[str, ...]:
    """Of a call with the plain consumer: its family and the options that shrinking left, or else its name."""
    nodes = failure.case.graph.nodes
    if [node.name for node in nodes[1:]] != ["reshape"] or (first := nodes[0]).name in FILLERS:
        return ()
    options = _options_of(first)
    return (first.operator.family, *options) if options else (first.name,)
