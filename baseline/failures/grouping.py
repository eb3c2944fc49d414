"""Deciding whether two shrunk failures come from the same fault. This is a heuristic."""

from ..core.data_types import is_float
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops import OPERATORS
from .shrinking.nodes import PLACEHOLDERS
from .trial import Trial
from .verdict import Symptom

# These surround every integer kernel, so they do not tell which kernel is at fault.
_QUANTIZATION = {name for name, each in OPERATORS.items() if each.traits.quantizes or each.traits.dequantizes}


def same_fault(known: Trial, new: Trial) -> bool:
    """Return whether the shrunk failure `new` seems to repeat the finding `known`."""
    old_graph, new_graph = known.case.graph, new.case.graph
    if known.earlier or new.earlier:  # the fault lies with the earlier case, not with whichever came next
        return not _earlier_operators(known).isdisjoint(_earlier_operators(new))
    if (node := _node_with_wrong_shape(old_graph)) or _node_with_wrong_shape(new_graph):
        return node == _node_with_wrong_shape(new_graph)
    if known.verdict.signature != new.verdict.signature:
        return False
    if known.verdict.symptom is Symptom.ERROR:  # the same message, whichever operator led to it
        return True
    if len(old_graph.nodes) == 1:
        return old_graph.nodes[0].name in new_graph.operator_names
    shared = _essential_nodes(old_graph) & _essential_nodes(new_graph)
    return len(new_graph.nodes) > 1 and bool(shared or not essential_operators(old_graph))


def essential_operators(graph: CaseGraph) -> frozenset[str]:
    """Return the operators of a shrunk graph that shrinking could not replace by a placeholder."""
    names = frozenset(graph.operator_names)
    if len(graph.nodes) == 1:
        return names
    names = frozenset(map(_operator_class, names.difference(PLACEHOLDERS)))
    return names - _QUANTIZATION or names


def _essential_nodes(graph: CaseGraph) -> set[tuple[object, ...]]:
    """Return each essential operator with the options that it kept, and whether it is a cast to a float."""
    operators = essential_operators(graph)
    return {
        (name, *_options_of(node), node.operator.traits.converts and is_float(graph.tensors[node.outputs[0]].data_type))
        for node in graph.nodes
        if (name := _operator_class(node.name)) in operators
    }


def _options_of(node: Node) -> list[str]:
    return sorted(name for name in node.arguments if node.operator.parameters[name].is_option)


def _operator_class(name: str) -> str:
    """Return "reduction" for any reduction, since optimizers treat them all alike, and otherwise the name."""
    return family if (family := OPERATORS[name].family) == "reduction" else name


def _earlier_operators(trial: Trial) -> set[str]:
    return {name for case in trial.earlier for name in case.graph.operator_names}


def _node_with_wrong_shape(graph: CaseGraph) -> tuple[str, ...]:
    """Identify the node of a graph that is one node and then a reshape, or return () for any other graph.

    Such a graph fails because the engine infers a wrong shape for the node. The node is identified by its family and
    the options that it kept, or by its name if it has none.
    """
    if [node.name for node in graph.nodes[1:]] != ["reshape"] or (first := graph.nodes[0]).name in PLACEHOLDERS:
        return ()
    options = _options_of(first)
    return (first.operator.family, *options) if options else (first.name,)
