"""Inlining a model's local functions, after checking how large that makes the model."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

import onnx
import onnx.inliner
from onnx import AttributeProto, ModelProto, NodeProto

from ....support.errors import InputError
from .limits import MAX_FILE_BYTES, MAX_NODES, check_limit

_FIXED = ""  # the key of the part of a size that depends on no attribute of the enclosing function


def inline_functions(model: ModelProto) -> ModelProto:
    """Return a copy of the model in which each call of a local function is replaced by the function's nodes."""
    try:
        return onnx.inliner.inline_local_functions(model)
    except (RuntimeError, onnx.checker.ValidationError) as error:
        raise InputError(f"the model's functions cannot be inlined: {error}") from None


def check_inlined_size(model: ModelProto) -> None:
    """Raise InputError if the model would be too large once inlined. Nested calls grow it exponentially."""
    try:
        check_limit(_inlined_size(model, lambda part: isinstance(part, NodeProto)), MAX_NODES, "the model has {} nodes")
        if model.functions:
            check_limit(_inlined_size(model, _attribute_bytes), MAX_FILE_BYTES, "the inlined model has {} bytes")
    except RecursionError:
        raise InputError("the model's functions call themselves, or are nested too deeply") from None


def _attribute_bytes(part: NodeProto | AttributeProto) -> int:
    return part.ByteSize() if isinstance(part, AttributeProto) else 0


def _inlined_size(model: ModelProto, measure: Callable[[NodeProto | AttributeProto], int]) -> int:
    """Return the sum of `measure` over the nodes and attributes of the inlined model, without inlining it.

    A call may pass a subgraph or a tensor as an attribute. So a function's size is a Counter: a fixed part, and the
    number of copies that it makes of each of its attributes.
    """
    functions = {(function.domain, function.name, function.overload): function for function in model.functions}

    @cache
    def of_function(key: tuple[str, str, str]) -> Counter[str]:
        return of_nodes(functions[key].node)

    def of_attribute(attribute: AttributeProto) -> Counter[str]:
        if attribute.ref_attr_name:
            return Counter([attribute.ref_attr_name])
        inner = of_nodes(node for graph in (attribute.g, *attribute.graphs) for node in graph.node)
        return inner + Counter({_FIXED: measure(attribute)})

    def of_nodes(nodes: Iterable[NodeProto]) -> Counter[str]:
        size = Counter[str]()
        for node in nodes:
            key = node.domain, node.op_type, node.overload
            copies = of_function(key) if key in functions else Counter(attribute.name for attribute in node.attribute)
            size[_FIXED] += max(copies[_FIXED], measure(node))
            defaults = functions[key].attribute_proto if key in functions else ()
            for attribute in {each.name: each for each in (*defaults, *node.attribute)}.values():
                size.update({part: n * copies[attribute.name] for part, n in of_attribute(attribute).items()})
        return size

    return of_nodes(model.graph.node)[_FIXED]
