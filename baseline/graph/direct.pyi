# Written by scripts/write_derived.py from the operator registry. Do not edit.

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

def abs(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """|x|."""

def add(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a + b, broadcast."""

def arg_max(
    input: ArrayLike, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32", label: str = ""
) -> NDArray[Any]:
    """The index of the first largest value along an axis, or of the first NaN."""

def arg_min(
    input: ArrayLike, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32", label: str = ""
) -> NDArray[Any]:
    """The index of the first smallest value along an axis, or of the first NaN."""

def average_pool2d(
    input: ArrayLike,
    *,
    window_dimensions: Sequence[int] | None = None,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    layout: Literal["nchw", "nhwc"] = "nchw",
    output_shape_rounding: Literal["floor", "ceil"] = "floor",
    output_sizes: Sequence[int] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """The mean of each window, not counting padding."""

def batch_normalization(
    input: ArrayLike,
    mean: ArrayLike,
    variance: ArrayLike,
    *,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    axis: int = 1,
    epsilon: float = 1e-5,
    label: str = "",
) -> NDArray[Any]:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, with given statistics for each index on an axis."""

def cast(input: ArrayLike, data_type: str, *, label: str = "") -> NDArray[Any]:
    """Convert to another data type. Floats become integers by truncation, saturating; integers wrap around."""

def ceil(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The smallest integer that is at least x."""

def clamp(
    input: ArrayLike, *, min_value: float | None = None, max_value: float | None = None, label: str = ""
) -> NDArray[Any]:
    """min(max(x, min_value), max_value). A bound that is absent, or NaN on float input, does not limit."""

def concat(inputs: Sequence[ArrayLike], axis: int, *, label: str = "") -> NDArray[Any]:
    """Join tensors along an axis."""

def conv2d(
    input: ArrayLike,
    filter: ArrayLike,
    *,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    groups: int = 1,
    input_layout: Literal["nchw", "nhwc"] = "nchw",
    filter_layout: Literal["oihw", "hwio", "ohwi", "ihwo"] = "oihw",
    bias: ArrayLike | None = None,
    label: str = "",
) -> NDArray[Any]:
    """Cross-correlate with a filter. Padding is [top, bottom, left, right], and holds zeros."""

def conv_transpose2d(
    input: ArrayLike,
    filter: ArrayLike,
    *,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    output_padding: Sequence[int] | None = None,
    output_sizes: Sequence[int] | None = None,
    groups: int = 1,
    input_layout: Literal["nchw", "nhwc"] = "nchw",
    filter_layout: Literal["iohw", "hwoi", "ohwi"] = "iohw",
    bias: ArrayLike | None = None,
    label: str = "",
) -> NDArray[Any]:
    """The transpose of conv2d: each input pixel adds a weighted copy of the filter to the output."""

def cos(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The cosine of x radians."""

def crop_and_resize(
    image: ArrayLike,
    boxes: ArrayLike,
    box_indices: ArrayLike,
    crop_size: Sequence[int],
    *,
    method: Literal["bilinear", "nearest"] = "bilinear",
    extrapolation_value: float = 0,
    label: str = "",
) -> NDArray[Any]:
    """Sample boxes [y1, x1, y2, x2] of NHWC images, where 0 and 1 are the centres of the first and last pixel.

    An extension: this operator is not part of WebNN.
    """

def cumulative_sum(
    input: ArrayLike, axis: int, *, exclusive: bool = False, reversed: bool = False, label: str = ""
) -> NDArray[Any]:
    """The running sum along an axis: from its end if reversed, and without the current value if exclusive."""

def dequantize_linear(input: ArrayLike, scale: ArrayLike, zero_point: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """(x - zero_point) * scale. One scale and zero point serve each block."""

def div(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a / b, broadcast. Integer quotients are truncated toward zero; an integer divided by zero is 0."""

def elu(input: ArrayLike, *, alpha: float = 1, label: str = "") -> NDArray[Any]:
    """alpha * (exp(x) - 1) where x is negative, and x elsewhere."""

def equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a == b, broadcast."""

def erf(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The error function."""

def exp(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """e to the power x."""

def expand(input: ArrayLike, new_shape: Sequence[int], *, label: str = "") -> NDArray[Any]:
    """Broadcast to a larger shape."""

def floor(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The largest integer that is at most x."""

def gather(
    input: ArrayLike,
    indices: ArrayLike,
    *,
    axis: int = 0,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """Pick whole slices along an axis. The shape of `indices` takes that axis's place."""

def gather_elements(
    input: ArrayLike,
    indices: ArrayLike,
    *,
    axis: int = 0,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """Pick single elements: each index replaces its own location's coordinate on one axis."""

def gather_nd(
    input: ArrayLike, indices: ArrayLike, *, out_of_bounds: Literal["raise", "clamp"] = "raise", label: str = ""
) -> NDArray[Any]:
    """Pick slices: each row of `indices` holds coordinates on the input's leading axes."""

def gelu(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """x * (1 + erf(x / sqrt(2))) / 2."""

def gemm(
    a: ArrayLike,
    b: ArrayLike,
    *,
    c: ArrayLike | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    a_transpose: bool = False,
    b_transpose: bool = False,
    label: str = "",
) -> NDArray[Any]:
    """alpha * a @ b + beta * c, where a and b may first be transposed and c is broadcast."""

def greater(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a > b, broadcast."""

def greater_or_equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a >= b, broadcast."""

def gru(
    input: ArrayLike,
    weight: ArrayLike,
    recurrent_weight: ArrayLike,
    steps: int,
    hidden_size: int,
    *,
    bias: ArrayLike | None = None,
    recurrent_bias: ArrayLike | None = None,
    initial_hidden_state: ArrayLike | None = None,
    reset_after: bool = True,
    return_sequence: bool = False,
    direction: Literal["forward", "backward", "both"] = "forward",
    layout: Literal["zrn", "rzn"] = "zrn",
    activations: Sequence[Literal["relu", "sigmoid", "tanh"]] | None = None,
    label: str = "",
) -> list[NDArray[Any]]:
    """A gated recurrent unit. Returns the last hidden state and, if asked, the hidden state at every step."""

def gru_cell(
    input: ArrayLike,
    weight: ArrayLike,
    recurrent_weight: ArrayLike,
    hidden_state: ArrayLike,
    hidden_size: int,
    *,
    bias: ArrayLike | None = None,
    recurrent_bias: ArrayLike | None = None,
    reset_after: bool = True,
    layout: Literal["zrn", "rzn"] = "zrn",
    activations: Sequence[Literal["relu", "sigmoid", "tanh"]] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """One step of a gated recurrent unit. Returns the new hidden state."""

def hard_sigmoid(input: ArrayLike, *, alpha: float = 0.2, beta: float = 0.5, label: str = "") -> NDArray[Any]:
    """max(0, min(1, alpha * x + beta))."""

def hard_swish(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """x * max(0, min(6, x + 3)) / 6."""

def identity(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """A copy of the input."""

def instance_normalization(
    input: ArrayLike,
    *,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    epsilon: float = 1e-5,
    layout: Literal["nchw", "nhwc"] = "nchw",
    label: str = "",
) -> NDArray[Any]:
    """Standardize each channel of each sample over its height and width, then scale and shift by channel."""

def is_infinite(a: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """1 where a is either infinity."""

def is_nan(a: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """1 where a is NaN."""

def l2_pool2d(
    input: ArrayLike,
    *,
    window_dimensions: Sequence[int] | None = None,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    layout: Literal["nchw", "nhwc"] = "nchw",
    output_shape_rounding: Literal["floor", "ceil"] = "floor",
    output_sizes: Sequence[int] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """The square root of each window's sum of squares."""

def layer_normalization(
    input: ArrayLike,
    *,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    axes: Sequence[int] | None = None,
    epsilon: float = 1e-5,
    label: str = "",
) -> NDArray[Any]:
    """Standardize over `axes`, by default all but the first. Scale and bias follow the order of `axes`."""

def leaky_relu(input: ArrayLike, *, alpha: float = 0.01, label: str = "") -> NDArray[Any]:
    """alpha * x where x is negative, and x elsewhere."""

def lesser(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a < b, broadcast."""

def lesser_or_equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a <= b, broadcast."""

def linear(input: ArrayLike, *, alpha: float = 1, beta: float = 0, label: str = "") -> NDArray[Any]:
    """alpha * x + beta."""

def log(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The natural logarithm of x."""

def logical_and(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a and b, broadcast."""

def logical_not(a: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """1 where a is zero."""

def logical_or(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a or b, broadcast."""

def logical_xor(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Exactly one of a and b, broadcast."""

def lstm(
    input: ArrayLike,
    weight: ArrayLike,
    recurrent_weight: ArrayLike,
    steps: int,
    hidden_size: int,
    *,
    bias: ArrayLike | None = None,
    recurrent_bias: ArrayLike | None = None,
    peephole_weight: ArrayLike | None = None,
    initial_hidden_state: ArrayLike | None = None,
    initial_cell_state: ArrayLike | None = None,
    return_sequence: bool = False,
    direction: Literal["forward", "backward", "both"] = "forward",
    layout: Literal["iofg", "ifgo"] = "iofg",
    activations: Sequence[Literal["relu", "sigmoid", "tanh"]] | None = None,
    label: str = "",
) -> list[NDArray[Any]]:
    """A long short-term memory. Returns the last hidden and cell states and, if asked, every hidden state."""

def lstm_cell(
    input: ArrayLike,
    weight: ArrayLike,
    recurrent_weight: ArrayLike,
    hidden_state: ArrayLike,
    cell_state: ArrayLike,
    hidden_size: int,
    *,
    bias: ArrayLike | None = None,
    recurrent_bias: ArrayLike | None = None,
    peephole_weight: ArrayLike | None = None,
    layout: Literal["iofg", "ifgo"] = "iofg",
    activations: Sequence[Literal["relu", "sigmoid", "tanh"]] | None = None,
    label: str = "",
) -> list[NDArray[Any]]:
    """One step of a long short-term memory. Returns the new hidden state and cell state."""

def matmul(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The matrix product over the last two axes; the others are broadcast."""

def max(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The larger of a and b, broadcast. NaN wins."""

def max_pool2d(
    input: ArrayLike,
    *,
    window_dimensions: Sequence[int] | None = None,
    padding: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    layout: Literal["nchw", "nhwc"] = "nchw",
    output_shape_rounding: Literal["floor", "ceil"] = "floor",
    output_sizes: Sequence[int] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """The largest value in each window. NaN wins."""

def min(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The smaller of a and b, broadcast. NaN wins."""

def mul(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a * b, broadcast."""

def neg(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """-x."""

def not_equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a != b, broadcast."""

def pad(
    input: ArrayLike,
    beginning_padding: Sequence[int],
    ending_padding: Sequence[int],
    *,
    mode: Literal["constant", "edge", "reflection"] = "constant",
    value: float = 0,
    label: str = "",
) -> NDArray[Any]:
    """Extend each axis with a constant, with its edge, or with its reflection about the edge."""

def pow(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a to the power b, broadcast. A negative integer power is truncated toward zero."""

def prelu(input: ArrayLike, slope: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """slope * x where x is negative, and x elsewhere, broadcast."""

def quantize_linear(input: ArrayLike, scale: ArrayLike, zero_point: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """round_even(x / scale) + zero_point, saturated. One scale and zero point serve each block."""

def reciprocal(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """1 / x."""

def reduce_all(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """1 where every value is non-zero.

    An extension: this operator is not part of WebNN.
    """

def reduce_any(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """1 where some value is non-zero.

    An extension: this operator is not part of WebNN.
    """

def reduce_l1(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The sum of magnitudes."""

def reduce_l2(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The square root of the sum of squares."""

def reduce_log_sum(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The logarithm of the sum."""

def reduce_log_sum_exp(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The logarithm of the sum of exponentials."""

def reduce_max(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The largest value. NaN wins."""

def reduce_mean(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The arithmetic mean."""

def reduce_min(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The smallest value. NaN wins."""

def reduce_product(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The product. Integers wrap around."""

def reduce_sum(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The sum. Integers wrap around."""

def reduce_sum_square(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """The sum of squares."""

def relu(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """max(0, x)."""

def resample2d(
    input: ArrayLike,
    *,
    mode: Literal["nearest-neighbor", "linear"] = "nearest-neighbor",
    scales: Sequence[float] | None = None,
    sizes: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """Resize two axes, sampling at pixel centres. Integer results are rounded to nearest, ties to even."""

def reshape(input: ArrayLike, new_shape: Sequence[int], *, label: str = "") -> NDArray[Any]:
    """The same elements in row-major order, under another shape."""

def reverse(input: ArrayLike, *, axes: Sequence[int] | None = None, label: str = "") -> NDArray[Any]:
    """Reverse the order along the given axes, by default all."""

def round_even(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The nearest integer, ties to even."""

def scatter_elements(
    input: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    *,
    axis: int = 0,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """The input with single elements replaced, at the locations that gather_elements would read."""

def scatter_nd(
    input: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    *,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """The input with slices replaced, at the locations that gather_nd would read."""

def sigmoid(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """1 / (1 + exp(-x))."""

def sign(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """1 where x > 0, -1 where x < 0, and 0 otherwise, also for NaN."""

def sin(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The sine of x radians."""

def slice(
    input: ArrayLike,
    starts: Sequence[int],
    sizes: Sequence[int],
    *,
    strides: Sequence[int] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """Every stride-th element of the box at `starts` that spans `sizes` input elements."""

def softmax(input: ArrayLike, axis: int, *, label: str = "") -> NDArray[Any]:
    """exp(x) divided by the sum of exp(x) along an axis."""

def softplus(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """log(1 + exp(x))."""

def softsign(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """x / (1 + |x|)."""

def split(input: ArrayLike, splits: int | Sequence[int], *, axis: int = 0, label: str = "") -> list[NDArray[Any]]:
    """Cut along an axis into that many equal parts, or into parts of the listed sizes."""

def sqrt(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The square root of x."""

def sub(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """a - b, broadcast."""

def tan(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The tangent of x radians."""

def tanh(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """The hyperbolic tangent of x."""

def tile(input: ArrayLike, repetitions: Sequence[int], *, label: str = "") -> NDArray[Any]:
    """Repeat the whole tensor along each axis."""

def transpose(input: ArrayLike, *, permutation: Sequence[int] | None = None, label: str = "") -> NDArray[Any]:
    """Axis i of the output is axis permutation[i] of the input. The default reverses the axes."""

def triangular(input: ArrayLike, *, upper: bool = True, diagonal: int = 0, label: str = "") -> NDArray[Any]:
    """Keep one side of a diagonal of each matrix, with the diagonal itself, and zero the rest."""

def where(condition: ArrayLike, true_value: ArrayLike, false_value: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """true_value where the condition is non-zero and false_value elsewhere, all three broadcast."""

__all__ = [
    "abs",
    "add",
    "arg_max",
    "arg_min",
    "average_pool2d",
    "batch_normalization",
    "cast",
    "ceil",
    "clamp",
    "concat",
    "conv2d",
    "conv_transpose2d",
    "cos",
    "crop_and_resize",
    "cumulative_sum",
    "dequantize_linear",
    "div",
    "elu",
    "equal",
    "erf",
    "exp",
    "expand",
    "floor",
    "gather",
    "gather_elements",
    "gather_nd",
    "gelu",
    "gemm",
    "greater",
    "greater_or_equal",
    "gru",
    "gru_cell",
    "hard_sigmoid",
    "hard_swish",
    "identity",
    "instance_normalization",
    "is_infinite",
    "is_nan",
    "l2_pool2d",
    "layer_normalization",
    "leaky_relu",
    "lesser",
    "lesser_or_equal",
    "linear",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "lstm",
    "lstm_cell",
    "matmul",
    "max",
    "max_pool2d",
    "min",
    "mul",
    "neg",
    "not_equal",
    "pad",
    "pow",
    "prelu",
    "quantize_linear",
    "reciprocal",
    "reduce_all",
    "reduce_any",
    "reduce_l1",
    "reduce_l2",
    "reduce_log_sum",
    "reduce_log_sum_exp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_product",
    "reduce_sum",
    "reduce_sum_square",
    "relu",
    "resample2d",
    "reshape",
    "reverse",
    "round_even",
    "scatter_elements",
    "scatter_nd",
    "sigmoid",
    "sign",
    "sin",
    "slice",
    "softmax",
    "softplus",
    "softsign",
    "split",
    "sqrt",
    "sub",
    "tan",
    "tanh",
    "tile",
    "transpose",
    "triangular",
    "where",
]
