"""Asking the onnx package about a node: its schema, function body, output shapes, and value on constant inputs."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, FunctionProto, NodeProto, TypeProto, helper, numpy_helper
from onnx.defs import OpSchema

from .emitter import Emitter
from .limits import NEWEST_OPSET
from .reading import domain_of, subgraphs, to_array
from .values import Refusal, Value, refuse_unless

_MAX_SETTING_ELEMENTS = 64  # shape inference reads the data of shapes, axes and such, never of weights
# The operators that onnx.reference may fold. It ignores attributes of some others, such as an LSTM's `clip`, and so
# gives wrong values. A test compares each of these with ONNX Runtime.
_FOLDABLE_NAMES = (
    "Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike "
    "Ceil Concat Cos CumSum Div Equal Exp Expand Floor Gather Gemm Greater GreaterOrEqual Less LessOrEqual Log MatMul "
    "Max Min Mod Mul Neg NonZero Not OptionalHasElement Or Pow Reciprocal ReduceL1 ReduceL2 ReduceLogSum "
    "ReduceLogSumExp ReduceMax ReduceMin ReduceProd ReduceSum ReduceSumSquare Round Sign Sin Sqrt Sub Tan Tanh Tile "
    "Where Xor "
)
FOLDABLE = frozenset(_FOLDABLE_NAMES.split())
_NOT_STANDARD = {"SimplifiedLayerNormalization"}  # ONNX Runtime's own, although it is in the standard domain

_schema = cache(onnx.defs.get_schema)


def schema_of(node: NodeProto, opsets: Mapping[str, int]) -> OpSchema | None:
    """Return a node's schema, or None if it is not one of ONNX's. Raises Refusal if it is unknown or too new."""
    if domain_of(node) or node.op_type in _NOT_STANDARD:
        return None
    refuse_unless(onnx.defs.has(node.op_type, opsets.get("", 0)), f"opset {opsets.get('')} has no such operator")
    schema = _schema(node.op_type, opsets[""])
    refuse_unless(schema.since_version <= NEWEST_OPSET, f"its definition of opset {schema.since_version} is too new")
    return schema


@cache
def default_attributes(schema: OpSchema | None) -> dict[str, AttributeProto]:
    """Return the attributes for which a schema gives a default value."""
    declared = schema.attributes if schema else {}
    return {name: attribute.default_value for name, attribute in declared.items() if attribute.default_value.type}


def check_node(node: NodeProto, opsets: Mapping[str, int]) -> None:
    """Raise Refusal if a node's inputs, outputs or attributes do not fit its schema."""
    schema = schema_of(node, opsets)
    if schema is None or schema.deprecated or node.domain or subgraphs(node):
        return
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": opsets[""]}
    try:
        onnx.checker.check_node(node, context)
    except onnx.checker.ValidationError as error:
        raise Refusal(f"it is invalid: {str(error).splitlines()[0]}") from None


def attribute_value(attribute: AttributeProto) -> Any:
    """Return an attribute as a Python value, with strings decoded and tensors as arrays."""
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRINGS:
        return [item.decode() for item in value]
    if attribute.type == AttributeProto.TENSOR:
        return to_array(value)
    return value.decode() if isinstance(value, bytes) else value


def has_body(schema: Any) -> bool:
    """Return whether ONNX defines the operator as a function of simpler ones."""
    return bool(schema and (schema.has_function or schema.has_context_dependent_function))


def function_body(schema: Any, node: NodeProto, inputs: Sequence[Value | None], opset: int) -> FunctionProto:
    """Return the ONNX function that defines a node's operator, with the node's attributes substituted."""
    if schema.has_context_dependent_function:
        types = [(type_proto(value) if value else TypeProto()).SerializeToString() for value in inputs]
        version = _nearest(schema.context_dependent_function_opset_versions, opset)
        text = schema.get_context_dependent_function_with_opset_version(version, node.SerializeToString(), types)
    else:
        text = schema.get_function_with_opset_version(_nearest(schema.function_opset_versions, opset))
    body: FunctionProto = FunctionProto.FromString(text)
    refuse_unless(body.node, "ONNX does not define it for these inputs")
    given = default_attributes(schema) | {attribute.name: attribute for attribute in node.attribute}
    for inner in body.node:
        for attribute in [attribute for attribute in inner.attribute if attribute.ref_attr_name]:
            if (name := attribute.name) and attribute.ref_attr_name in given:
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            else:
                inner.attribute.remove(attribute)
    return body


def _nearest(versions: Sequence[int], opset: int) -> int:
    """Return the newest version that is not above `opset`, or the oldest if all are."""
    return max((version for version in versions if version <= opset), default=min(versions))


def type_proto(value: Value) -> TypeProto:
    """Return a value's type and shape as an ONNX message."""
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def inferred_outputs(node: NodeProto, inputs: Sequence[Value | None], opsets: Mapping[str, int]) -> dict[str, Value]:
    """Return, without data, the outputs whose type and shape ONNX's shape inference can determine."""
    given = {name: value for name, value in zip(node.input, inputs) if value}
    small = {name: v.data for name, v in given.items() if v.data is not None and v.size <= _MAX_SETTING_ELEMENTS}
    try:
        types = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(node.op_type, opsets.get(domain_of(node), 1), domain_of(node)),
            node,
            {name: type_proto(value) for name, value in given.items()},
            {name: numpy_helper.from_array(data) for name, data in small.items()},
        )
    except Exception:  # its C++ errors share no base class
        return {}
    tensors = {name: found.tensor_type for name, found in types.items()}
    return {
        name: Value(name, helper.tensor_dtype_to_np_dtype(t.elem_type), tuple(size.dim_value for size in t.shape.dim))
        for name, t in tensors.items()
        if t.elem_type and t.HasField("shape") and all(size.HasField("dim_value") for size in t.shape.dim)
    }


def is_foldable(node: NodeProto, inputs: Sequence[Value | None]) -> bool:
    """Return whether `folded_outputs` can be trusted with the node: a checked operator, on constants only."""
    is_checked = not domain_of(node) and node.op_type in FOLDABLE
    return is_checked and all(value is None or value.data is not None for value in inputs)


def folded_outputs(
    emit: Emitter, node: NodeProto, inputs: Sequence[Value | None], opsets: Mapping[str, int]
) -> list[Value | None]:
    """Compute a node on constants with onnx.reference, and return its outputs.

    This serves shape arithmetic, which uses operators, types and empty tensors that WebNN lacks.
    """
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    outputs = inferred_outputs(node, inputs, opsets)
    refuse_unless(outputs or node.op_type == "NonZero", "its output has no known shape")
    for output in outputs.values():
        emit.budget.reserve(output.shape, output.dtype.itemsize)
    feeds = {name: value.data for name, value in zip(node.input, inputs) if value}
    sides = [[helper.make_empty_tensor_value_info(name) for name in names if name] for names in (feeds, node.output)]
    graph = helper.make_graph([node], "fold", sides[0], sides[1])
    try:
        with np.errstate(all="ignore"):
            results = iter(ReferenceEvaluator(graph, opsets=dict(opsets)).run(None, feeds))
    except Exception as error:  # the evaluator passes on any of NumPy's errors
        raise Refusal(f"it cannot be computed: {error}") from None
    return [emit.constant(next(results)) if name else None for name in node.output]
