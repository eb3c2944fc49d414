"""Extra error for the ONNX nodes that engines may compute less exactly than their WebNN translation does.

Error bounds are derived from a layer's WebNN nodes. An engine that reads ONNX runs the node itself, and ONNX permits it
more: float32 sample positions in Resize, or int8 activations in MatMulNBits. A radius here is a bound on the absolute
error of each element, and is NaN where any value is right.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx.helper import get_attribute_value

from ..accuracy.profile import BFLOAT16, FLOAT16, PRECISIONS
from ..core.data_types import Array, Values, convert, data_type_of, is_float_array
from ..formats.onnx.importing import ImportedModel, Layer
from ..formats.onnx.importing.values import axis_of, vector_shape
from ..graph.program import Node

ATTENTION = ("Attention", "GroupQueryAttention", "MultiHeadAttention", "QAttention")
HIDDEN_SCORE = -5000  # a score this low was masked, by adding -10,000 or less
_INT8_STEPS = 127  # on each side of zero
_FLOAT16_LEVEL, _BFLOAT16_LEVEL, _INT8_LEVEL = 2, 3, 4  # the values of accuracy_level that permit these types
_EXP_MINUS_ONE = ("Celu", "Elu", "Selu")  # ONNX's formulas round exp(x) near 1, and then subtract 1
_WORST_OVER_TYPICAL = 32  # a bound on the error of float32 positions, over the error that they usually cause


def extra_error(model: ImportedModel, layer: Layer, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Return the typical absolute error that an engine adds by computing a node as ONNX permits, by operand name.

    The operand is an output of the layer, or the left operand of its product. `inputs` holds the layer's run-time
    inputs; other entries are ignored. The result is empty for ordinary nodes, and NaN where any value is right.
    """
    if unspecified := unspecified_elements(model, layer, inputs):
        return unspecified
    product = next((node for node in layer.nodes if has_coarse_activations(layer, node)), None)
    if product is None and layer.op_type not in (*_OUTPUT_RADII, *_EXP_MINUS_ONE):
        return {}
    name, first = layer.outputs[0], model.values[layer.inputs[0]]
    shape, x = model.values[name].shape, inputs[first.name] if first.data is None else first.data
    if layer.op_type in _EXP_MINUS_ONE:
        return {name: np.where(x < 0, PRECISIONS[data_type_of(x)].epsilon / 4 * attribute(layer, "alpha", 1.0), 0.0)}
    feeds = {source: inputs[source] for source in model.inputs_of([layer]) if source in inputs}
    with np.errstate(all="ignore"):
        if product:  # the RMS of a uniform rounding error
            return {product["a"]: np.nan_to_num(activation_radius(accuracy_level(layer), x, 0.0)) / math.sqrt(3)}
        radius = output_radius(model, layer, x, 0.0)
        if not np.any(radius):
            return {}
        y = model.graph_of([layer], [name]).bind(feeds).reference_outputs()[name].astype(np.float64)
        any_value = 2 * np.max(np.abs(y), where=np.isfinite(y), initial=1.0)
        return {name: np.broadcast_to(np.where(np.isnan(radius), any_value, radius / _WORST_OVER_TYPICAL), shape)}


def unspecified_elements(model: ImportedModel, layer: Layer, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Return a radius of NaN or 0 for each output of a layer in which its schema leaves some elements unspecified.

    Those are the rows of a GroupQueryAttention past the end of a sequence: padding, and the unused part of a cache.
    """
    if layer.op_type != "GroupQueryAttention":
        return {}
    last, radii = inputs.get(layer.proto.input[5], model.values[layer.proto.input[5]].data), {}
    for name in layer.outputs:
        *outer, rows, _ = model.values[name].shape
        is_past_end = np.arange(rows)[:, None] > np.asarray(last).reshape(-1, *[1] * (len(outer) + 1))
        if is_past_end.any():
            radii[name] = np.where(is_past_end, np.nan, 0.0)
    return radii


def has_coarse_activations(layer: Layer, node: Node) -> bool:
    """Return whether `node` is the product of a MatMulNBits whose accuracy_level lets an engine round its input."""
    is_product = layer.op_type == "MatMulNBits" and node.name == "matmul"
    return is_product and accuracy_level(layer) >= _FLOAT16_LEVEL


def accuracy_level(layer: Layer) -> int:
    """Return the accuracy_level of a MatMulNBits. For a product that an engine rewrites into one, it is int8's."""
    return int(attribute(layer, "accuracy_level", 0)) if layer.op_type == "MatMulNBits" else _INT8_LEVEL


def weight_only_products(model: ImportedModel, layers: Sequence[Layer]) -> set[Layer]:
    """Return the products of float activations and dequantized weights, which engines fuse into a MatMulNBits."""
    dequantized = {layer.outputs[0]: layer for layer in layers if layer.op_type == "DequantizeLinear"}
    weights = {name for name, layer in dequantized.items() if not model.inputs_of([layer])}
    products = (layer for layer in layers if layer.op_type in ("MatMul", "Gemm"))
    return {x for x in products if x.proto.input[1] in weights and x.proto.input[0] not in dequantized}


def activation_radius(level: int, a: Array, radius: Values) -> Array:
    """Return how far an engine may move the input `a` of a MatMulNBits, which is itself known to within `radius`.

    A level is the least accuracy, so it permits the types of the lower levels too. The relative term is two roundings,
    because weights are rounded to the type of the activations. Zeros stay exact, which keeps sparse inputs tight.
    """
    size = np.abs(a.astype(np.float64)) + radius
    error = np.maximum(size * FLOAT16.epsilon, np.minimum(size, FLOAT16.smallest_normal))
    if level == _FLOAT16_LEVEL:
        error = np.where(size > FLOAT16.largest, np.nan, error)
    if level >= _BFLOAT16_LEVEL:
        is_bfloat16 = (a.astype(np.float32).view(np.uint32) % (1 << 16) == 0) & (radius == 0)
        error = np.maximum(error, size * BFLOAT16.epsilon * np.where(is_bfloat16, 0.5, 1))
    if level >= _INT8_LEVEL:
        # Engines share a scale over a block, over several blocks or over the whole row. The last is the coarsest.
        error = error + np.minimum(size, size.max(axis=-1, keepdims=True) / (2 * _INT8_STEPS))
    return np.where(np.isfinite(error), error, np.nan)


def output_radius(model: ImportedModel, layer: Layer, x: Array, radius: Values) -> Values:
    """Return the radius to add to a layer's output, or 0. Its first input `x` is known to within `radius`."""
    rule = _OUTPUT_RADII.get(layer.op_type)
    return rule(model, layer, x, radius) if rule else 0.0


def _resize(model: ImportedModel, layer: Layer, x: Array, radius: Values) -> Values:
    """Allow for float32 sample positions, and for the roundings of weights, relative to each plane's largest value."""
    axes, result = layer.sampled_axes, np.zeros(())
    if any(axis.slope for axis in axes):
        largest = np.max(np.abs(x.astype(np.float64)) + radius, tuple(axis.index for axis in axes), keepdims=True)
        relative = sum(axis.slope * axis.position_error + 8 * PRECISIONS[data_type_of(x)].epsilon for axis in axes)
        result = largest * relative * np.prod([axis.gain for axis in axes])
        result = np.where(np.isfinite(result), result, np.nan)  # an engine may multiply an infinity by a zero weight
    for axis in axes:
        result = np.where(axis.borderline.reshape(vector_shape(axis.index, x.ndim)), np.nan, result)
    return result


def _clip(model: ImportedModel, layer: Layer, x: Array, radius: Values) -> Values:
    """Allow an infinity past a bound that is left out. ONNX's text makes it finite, but its function body keeps it."""
    if not is_float_array(x):
        return 0.0
    given = {each.name for each in layer.proto.attribute}
    given.update(bound for bound, name in zip(("min", "max"), layer.proto.input[1:]) if name)
    is_kept = ((x == -np.inf) & ("min" not in given)) | ((x == np.inf) & ("max" not in given))
    precision = PRECISIONS[data_type_of(x)]
    return np.where(is_kept, precision.largest * precision.epsilon, 0.0)


def _one_hot(model: ImportedModel, layer: Layer, x: Array, radius: Values) -> Values:
    """Allow anything for a negative index before opset 11, which forbids it. ONNX Runtime counts it from the end."""
    if any(entry.domain in ("", "ai.onnx") and entry.version >= 11 for entry in model.model.opset_import):
        return 0.0
    return np.expand_dims(np.where(x < 0, np.nan, 0.0), axis_of(attribute(layer, "axis", -1), x.ndim + 1))


def _threshold(model: ImportedModel, layer: Layer, x: Array, radius: Values) -> Values:
    """Allow either side for a 16-bit input at the rounded threshold. Engines compare in its type or in float32."""
    threshold = attribute(layer, "lambd", 0.5) if layer.op_type == "Shrink" else attribute(layer, "alpha", 1.0)
    if not is_float_array(x) or x.itemsize > 2 or (rounded := float(convert(threshold, data_type_of(x)))) == threshold:
        return 0.0
    return np.where(np.abs(x) == abs(rounded), np.nan, 0.0)


_OUTPUT_RADII: dict[str, Callable[[ImportedModel, Layer, Array, Values], Values]] = {
    "Clip": _clip,
    "OneHot": _one_hot,
    "Resize": _resize,
    "Shrink": _threshold,
    "ThresholdedRelu": _threshold,
    "Upsample": _resize,
}


def attribute(layer: Layer, name: str, default: Any) -> Any:
    """Return the value of one of a layer's ONNX attributes, or `default` if its node does not have it."""
    return next((get_attribute_value(each) for each in layer.proto.attribute if each.name == name), default)
