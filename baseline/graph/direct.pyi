# Written by scripts/write_derived.py from the operator registry. Do not edit.

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike, NDArray

def abs(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the absolute value of each element.

        output[i] = abs(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.abs([-2, 3]).tolist()
    [2, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def add(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Add two tensors element by element.

        output[i] = a[i] + b[i]

    Integer results wrap around.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.add([[10], [20]], [1, 2]).tolist()
    [[11, 12], [21, 22]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

def arg_max(
    input: ArrayLike,
    axis: int,
    *,
    keep_dimensions: bool = False,
    output_data_type: DTypeLike = "int32",
    label: str = "",
) -> NDArray[Any]:
    """Find the index of the largest element along one axis.

        output[*before, *after] = the k for which input[*before, k, *after] is largest

    A tie gives the first index, and any NaN gives the index of the first NaN. `output_data_type` is "int32" or
    "int64".

    Shapes: the output has the input's shape without `axis`, or with size 1 on it if `keep_dimensions` is set.

    >>> baseline.arg_max([[1, 9, 9], [7, 2, 3]], 1).tolist()
    [1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-argminmax
    """

def arg_min(
    input: ArrayLike,
    axis: int,
    *,
    keep_dimensions: bool = False,
    output_data_type: DTypeLike = "int32",
    label: str = "",
) -> NDArray[Any]:
    """Find the index of the smallest element along one axis.

        output[*before, *after] = the k for which input[*before, k, *after] is smallest

    A tie gives the first index, and any NaN gives the index of the first NaN. `output_data_type` is "int32" or
    "int64".

    Shapes: the output has the input's shape without `axis`, or with size 1 on it if `keep_dimensions` is set.

    >>> baseline.arg_min([[5, 1, 1], [7, 8, 3]], 1).tolist()
    [1, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-argminmax
    """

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
    """Compute the mean of each window of an image.

        output[n, c, y, x] = the mean over h, w of input[n, c, row, column]
        row = y * strides[0] + h * dilations[0] - padding[0], for h below window_dimensions[0]
        column = x * strides[1] + w * dilations[1] - padding[2], for w below window_dimensions[1]

    `padding` is [top, bottom, left, right]. Positions outside the input are left out, and a window with none inside
    gives 0. By default the window is the whole image, there is no padding, and strides and dilations are 1.

    Shapes:
        input    [N, C, H, W]; layout "nhwc" reorders these axes, and the output's
        output   [N, C, OH, OW], rounded by output_shape_rounding, or the way that gives output_sizes, [OH, OW]
                 OH = (H + top + bottom - (window_dimensions[0] - 1) * dilations[0] - 1) / strides[0] + 1

    >>> baseline.average_pool2d([[[[2.0, 4.0, 8.0]]]], window_dimensions=[1, 2], padding=[0, 0, 1, 0]).tolist()
    [[[[2.0, 3.0, 6.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pool2d-average
    """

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
    """Normalize the input with a given mean and variance for each channel.

        output[*i] = (input[*i] - mean[c]) / sqrt(variance[c] + epsilon) * scale[c] + bias[c], where c = i[axis]

    Shapes: `mean`, `variance`, and the optional `scale` and `bias` are [C], where C is the input's size on `axis`.
    The output has the input's shape.

    >>> mean, variance = [1.0, 2.0], [4.0, 9.0]
    >>> baseline.batch_normalization([[5.0, 5.0]], mean, variance, bias=[10.0, 20.0], epsilon=0).tolist()
    [[12.0, 21.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-batchnorm
    """

def cast(input: ArrayLike, data_type: DTypeLike, *, label: str = "") -> NDArray[Any]:
    """Convert each element to another data type.

        output[i] = data_type(input[i])

    Conversion to a float rounds to nearest, ties to even, and saturates if that is float8e4m3. From a float to an
    integer it truncates toward zero and saturates, and NaN gives 0. Between integer types it wraps around.

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.cast([1.9, -1.9, 300.0], "int8").tolist()
    [1, -1, 127]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-cast
    """

def ceil(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Round each element up to an integer, keeping its float type.

        output[i] = ceil(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.ceil([-1.5, 1.2]).tolist()
    [-1.0, 2.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def clamp(
    input: ArrayLike, *, min_value: float | None = None, max_value: float | None = None, label: str = ""
) -> NDArray[Any]:
    """Limit each element to a range.

        output[i] = min(max(input[i], min_value), max_value)

    A bound has no effect if it is not given, or if it is NaN and the input holds floats.

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.clamp([-1.0, 3.0, 9.0], min_value=0, max_value=6).tolist()
    [0.0, 3.0, 6.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-clamp
    """

def concat(inputs: Sequence[ArrayLike], axis: int, *, label: str = "") -> NDArray[Any]:
    """Join tensors along one axis.

        output[*before, (total size of the inputs before p) + j, *after] = inputs[p][*before, j, *after]

    Shapes: the inputs have the same shape except on `axis`, where the output has the sum of their sizes.

    >>> baseline.concat([[[1], [2]], [[3, 4], [5, 6]]], 1).tolist()
    [[1, 3, 4], [2, 5, 6]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-concat
    """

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
    """Convolve a batch of images with a filter. As usual in ML, the filter is not flipped.

        output[n, o, y, x] = bias[o] + sum over i, h, w of filter[o, i, h, w] * input[n, first + i, row, column]
        row = y * strides[0] + h * dilations[0] - padding[0]
        column = x * strides[1] + w * dilations[1] - padding[2]
        first = (o // (O / groups)) * (C / groups), the first input channel of o's group

    `padding` is [top, bottom, left, right], and holds zeros. By default there is none, and strides and dilations
    are 1.

    Shapes:
        input    [N, C, H, W]; input_layout "nhwc" reorders these axes, and the output's
        filter   [O, C / groups, KH, KW]; filter_layout reorders these axes, which it calls o, i, h and w
        bias     [O], optional
        output   [N, O, OH, OW], with OH = (H + top + bottom - (KH - 1) * dilations[0] - 1) // strides[0] + 1

    >>> baseline.conv2d([[[[1.0, 2.0, 3.0]]]], [[[[10.0, 1.0]]]], padding=[0, 0, 1, 0]).tolist()
    [[[[1.0, 12.0, 23.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-conv2d
    """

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
    """Apply the transpose of conv2d: each input pixel adds a scaled copy of the filter to the output.

        output[n, o, y, x] = bias[o] + sum of input[n, i, row, column] * filter[i, o % (O / groups), h, w]
            over the input channels i of o's group, and all row, column, h and w for which
            y == row * strides[0] + h * dilations[0] - padding[0]
            x == column * strides[1] + w * dilations[1] - padding[2]

    `padding`, [top, bottom, left, right], is cropped from the output. `output_padding` adds rows and columns at the
    end, unless `output_sizes` gives [OH, OW] directly. By default nothing is padded, and strides and dilations are
    1.

    Shapes:
        input    [N, C, H, W]; input_layout "nhwc" reorders these axes, and the output's
        filter   [C, O / groups, KH, KW]; filter_layout reorders these axes, which it calls i, o, h and w
        bias     [O], optional
        output   [N, O, OH, OW], with OH = (H - 1) * strides[0] + (KH - 1) * dilations[0] + 1 - top - bottom

    >>> baseline.conv_transpose2d([[[[1.0, 10.0]]]], [[[[1.0, 2.0, 3.0]]]], strides=[1, 2]).tolist()
    [[[[1.0, 2.0, 13.0, 20.0, 30.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-convtranspose2d
    """

def cos(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the cosine of each element, in radians.

        output[i] = cos(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.cos([0.0, np.pi / 3]).round(4).tolist()
    [1.0, 0.5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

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
    """Cut boxes out of images, and resize each to `crop_size`, which is [CH, CW].

        output[b, y, x, c] = the image interpolated at [box_indices[b], row, column, c]
        row = (y1 + (y2 - y1) * y / (CH - 1)) * (H - 1), where [y1, x1, y2, x2] = boxes[b]
        column = (x1 + (x2 - x1) * x / (CW - 1)) * (W - 1)

    A crop size of 1 samples the middle of the box. A sample outside the image gives `extrapolation_value`. A box
    index outside [0, N) raises `IndexError`.

    Shapes: `image` is [N, H, W, C], `boxes` is [B, 4], `box_indices` is [B], and the output is [B, CH, CW, C].

    >>> image, boxes = [[[[0.0], [8.0]]]], [[0.0, 0.5, 0.0, 1.5]]
    >>> baseline.crop_and_resize(image, boxes, [0], [1, 3], extrapolation_value=-1).tolist()
    [[[[4.0], [8.0], [-1.0]]]]

    An extension, not part of WebNN. It follows TensorFlow's tf.image.crop_and_resize:
    https://www.tensorflow.org/api_docs/python/tf/image/crop_and_resize
    """

def cumulative_sum(
    input: ArrayLike, axis: int, *, exclusive: bool = False, reversed: bool = False, label: str = ""
) -> NDArray[Any]:
    """Compute the running sum along one axis.

        output[*before, j, *after] = sum over k <= j of input[*before, k, *after]

    With `reversed`, the sum is over k >= j. With `exclusive`, it leaves out k == j. Integer results wrap around.

    Shapes: `input` has any shape that includes `axis`, and the output has the same.

    >>> baseline.cumulative_sum([1, 2, 3], 0).tolist()
    [1, 3, 6]
    >>> baseline.cumulative_sum([1, 2, 3], 0, exclusive=True, reversed=True).tolist()
    [5, 3, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-cumulativesum
    """

def dequantize_linear(input: ArrayLike, scale: ArrayLike, zero_point: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Convert quantized integers to floats, with one scale and zero point for each block of elements.

        output[*i] = (input[*i] - zero_point[*block]) * scale[*block]
        block[d] = i[d] // (input.shape[d] / scale.shape[d])

    The output has the data type of `scale`.

    Shapes: `scale` and `zero_point` have the same shape, of the input's rank, and each of its sizes divides the
    input's. The output has the input's shape.

    >>> baseline.dequantize_linear(np.uint8([11, 12, 1, 2]), [0.5, 3.0], [10, 0]).tolist()
    [0.5, 1.0, 3.0, 6.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-dequantizelinear
    """

def div(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Divide `a` by `b` element by element.

        output[i] = a[i] / b[i]

    An integer quotient is truncated toward zero, and an integer divided by zero gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.div([7, -7], [2]).tolist()
    [3, -3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

def elu(input: ArrayLike, *, alpha: float = 1, label: str = "") -> NDArray[Any]:
    """Apply the exponential linear unit.

        output[i] = alpha * (exp(input[i]) - 1) if input[i] < 0 else input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.elu([-1.0, 2.0]).round(4).tolist()
    [-0.6321, 2.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-elu
    """

def equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether `a` equals `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] == b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.equal([1, 2, 3], [2]).tolist()
    [0, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def erf(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the Gauss error function of each element.

        output[i] = 2 / sqrt(pi) * (the integral of exp(-t * t) from 0 to input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.erf([0.0, 1.0]).round(4).tolist()
    [0.0, 0.8427]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def exp(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute e to the power of each element.

        output[i] = exp(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.exp([0.0, 1.0]).round(4).tolist()
    [1.0, 2.7183]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def expand(input: ArrayLike, new_shape: Sequence[int], *, label: str = "") -> NDArray[Any]:
    """Broadcast the input to a larger shape.

        output[*leading, *i] = input[*i, but with 0 on each axis where the input has size 1]

    Shapes: the output has `new_shape`. Counted from the last axis, each size of the input is the same or 1.

    >>> baseline.expand([1, 2], [2, 2]).tolist()
    [[1, 2], [1, 2]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-expand
    """

def floor(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Round each element down to an integer, keeping its float type.

        output[i] = floor(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.floor([-1.5, 1.8]).tolist()
    [-2.0, 1.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def gather(
    input: ArrayLike,
    indices: ArrayLike,
    *,
    axis: int = 0,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """Pick slices of the input along one axis.

        output[*before, *j, *after] = input[*before, indices[*j], *after], where `before` has `axis` coordinates

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped.

    Shapes: the output has the input's shape, with the shape of `indices` in place of `axis`.

    >>> baseline.gather([[1, 2, 3], [4, 5, 6]], [-1, 0], axis=1).tolist()
    [[3, 1], [6, 4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gather
    """

def gather_elements(
    input: ArrayLike,
    indices: ArrayLike,
    *,
    axis: int = 0,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """Pick single elements of the input along one axis.

        output[*i] = input[*i, but with indices[*i] as the coordinate on `axis`]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped.

    Shapes: `indices` has the input's shape, except on `axis`. The output has the shape of `indices`.

    >>> baseline.gather_elements([[1, 2, 3], [4, 5, 6]], [[2], [0]], axis=1).tolist()
    [[3], [4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gatherelements
    """

def gather_nd(
    input: ArrayLike, indices: ArrayLike, *, out_of_bounds: Literal["raise", "clamp"] = "raise", label: str = ""
) -> NDArray[Any]:
    """Pick elements or slices of the input by their coordinates on its leading axes.

        output[*j, *rest] = input[indices[*j, 0], ..., indices[*j, K - 1], *rest]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped.

    Shapes: `indices` is [*J, K]. The output is [*J, *input.shape[K:]].

    >>> baseline.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]]).tolist()
    [3, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gathernd
    """

def gelu(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Apply the Gaussian error linear unit, in its exact form and not the tanh approximation.

        output[i] = input[i] * (1 + erf(input[i] / sqrt(2))) / 2

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.gelu([-1.0, 0.0, 1.0]).round(4).tolist()
    [-0.1587, 0.0, 0.8413]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gelu-method
    """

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
    """Multiply two matrices, scale the product, and add a scaled third matrix.

        output[m, n] = alpha * (sum over k of a[m, k] * b[k, n]) + beta * c[m, n]

    Shapes:
        a        [M, K], or [K, M] with a_transpose
        b        [K, N], or [N, K] with b_transpose
        c        optional; broadcast to [M, N]
        output   [M, N]

    >>> baseline.gemm([[1.0, 2.0]], [[3.0], [4.0]], c=[1.0], alpha=10, beta=5).tolist()
    [[115.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gemm
    """

def greater(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether `a` is greater than `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] > b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.greater([1, 2, 3], [2]).tolist()
    [0, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def greater_or_equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether `a` is at least `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] >= b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.greater_or_equal([1, 2, 3], [2]).tolist()
    [0, 1, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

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
    """Run a gated recurrent unit over a sequence. Return a list of the last hidden state and, if asked, all.

        X[gate] = that gate's part of (input[step] @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        z = f(X[z] + R(h)[z])                  the update gate; h is the hidden state
        r = f(X[r] + R(h)[r])                  the reset gate
        n = g(X[n] + r * R(h)[n])              or g(X[n] + R(r * h)[n]) if reset_after is false
        new h = z * h + (1 - z) * n

    `activations` is [f, g], by default sigmoid and tanh. `layout` is the order of the gates' parts in the weights
    and biases. Direction "backward" takes the steps from last to first, and "both" does each with its own weights.
    The sequence is always in the input's order. Absent operands count as zeros.

    Shapes:
        input                                  [steps, batch, input_size]
        weight                                 [D, 3 * hidden_size, input_size]; D is 2 for "both", and otherwise 1
        recurrent_weight                       [D, 3 * hidden_size, hidden_size]
        bias, recurrent_bias                   [D, 3 * hidden_size]
        initial_hidden_state, first output     [D, batch, hidden_size]
        second output, with return_sequence    [steps, D, batch, hidden_size]

    >>> x, weight = [[[8.0]], [[2.0]]], [[[0.0], [0.0], [1.0]]]  # z = 0.5 and n = x, so new h = (h + x) / 2
    >>> options = {"activations": ["sigmoid", "relu"], "return_sequence": True}
    >>> [y.tolist() for y in baseline.gru(x, weight, np.zeros((1, 3, 1)), 2, 1, **options)]
    [[[[3.0]]], [[[[4.0]]], [[[3.0]]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gru
    """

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
    """Compute one time step of a gated recurrent unit, and return the new hidden state.

        X[gate] = that gate's part of (input @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        z = f(X[z] + R(h)[z])                  the update gate; h is the hidden state
        r = f(X[r] + R(h)[r])                  the reset gate
        n = g(X[n] + r * R(h)[n])              or g(X[n] + R(r * h)[n]) if reset_after is false
        new h = z * h + (1 - z) * n

    `activations` is [f, g], by default sigmoid and tanh. `layout` is the order of the gates' parts in the weights
    and biases.

    Shapes:
        input                       [batch, input_size]
        weight, recurrent_weight    [3 * hidden_size, input_size] and [3 * hidden_size, hidden_size]
        bias, recurrent_bias        [3 * hidden_size], optional
        hidden_state, output        [batch, hidden_size]

    >>> weight, recurrent_weight = [[0.0], [0.0], [3.0]], [[0.0], [0.0], [1.0]]  # z = r = 0.5, n = 3 * 1 + 0.5 * 4
    >>> baseline.gru_cell([[1.0]], weight, recurrent_weight, [[4.0]], 1, activations=["sigmoid", "relu"]).tolist()
    [[4.5]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-grucell
    """

def hard_sigmoid(input: ArrayLike, *, alpha: float = 0.2, beta: float = 0.5, label: str = "") -> NDArray[Any]:
    """Apply the hard sigmoid function, a piecewise linear approximation of the sigmoid.

        output[i] = max(0, min(1, alpha * input[i] + beta))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.hard_sigmoid([-4.0, 1.0, 4.0], alpha=0.25).tolist()
    [0.0, 0.75, 1.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-hard-sigmoid
    """

def hard_swish(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Apply the hard swish function, a piecewise approximation of x * sigmoid(x).

        output[i] = input[i] * max(0, min(6, input[i] + 3)) / 6

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.hard_swish([-1.5, 0.0, 4.0]).tolist()
    [-0.375, 0.0, 4.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-hard-swish
    """

def identity(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Copy the input.

        output[i] = input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.identity([1, 2]).tolist()
    [1, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def instance_normalization(
    input: ArrayLike,
    *,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    epsilon: float = 1e-5,
    layout: Literal["nchw", "nhwc"] = "nchw",
    label: str = "",
) -> NDArray[Any]:
    """Normalize each channel of each image with its own mean and variance.

        output[n, c, y, x] = (input[n, c, y, x] - mean) / sqrt(variance + epsilon) * scale[c] + bias[c]
        mean, variance = those of input[n, c, :, :]; the variance is divided by H * W

    Shapes: `input` and the output are [N, C, H, W], or [N, H, W, C] with layout "nhwc". The optional `scale` and
    `bias` are [C].

    >>> baseline.instance_normalization([[[[1.0, 5.0]]]], scale=[10.0], epsilon=0).tolist()
    [[[[-10.0, 10.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-instancenorm
    """

def is_infinite(a: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether each element is infinite. The result is uint8.

        output[i] = 1 if abs(a[i]) == infinity else 0

    Shapes: `a` has any shape, and the output has the same.

    >>> baseline.is_infinite([1.0, -np.inf, np.nan]).tolist()
    [0, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def is_nan(a: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether each element is NaN. The result is uint8.

        output[i] = 1 if a[i] is NaN else 0

    Shapes: `a` has any shape, and the output has the same.

    >>> baseline.is_nan([1.0, np.inf, np.nan]).tolist()
    [0, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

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
    """Compute the Euclidean norm of each window of an image.

        output[n, c, y, x] = sqrt(sum over h, w of input[n, c, row, column] ** 2)
        row = y * strides[0] + h * dilations[0] - padding[0], for h below window_dimensions[0]
        column = x * strides[1] + w * dilations[1] - padding[2], for w below window_dimensions[1]

    `padding` is [top, bottom, left, right]. Positions outside the input are left out, and a window with none inside
    gives 0. By default the window is the whole image, there is no padding, and strides and dilations are 1.

    Shapes:
        input    [N, C, H, W]; layout "nhwc" reorders these axes, and the output's
        output   [N, C, OH, OW], rounded by output_shape_rounding, or the way that gives output_sizes, [OH, OW]
                 OH = (H + top + bottom - (window_dimensions[0] - 1) * dilations[0] - 1) / strides[0] + 1

    >>> baseline.l2_pool2d([[[[3.0, 4.0, 0.0]]]], window_dimensions=[1, 2]).tolist()
    [[[[5.0, 4.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pool2d-l2
    """

def layer_normalization(
    input: ArrayLike,
    *,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    axes: Sequence[int] | None = None,
    epsilon: float = 1e-5,
    label: str = "",
) -> NDArray[Any]:
    """Normalize the input with its mean and variance over `axes`, which by default are all but the first.

        output[*i] = (input[*i] - mean) / sqrt(variance + epsilon) * scale[*j] + bias[*j]
        j = the coordinates of i on `axes`, in the order of `axes`
        mean, variance = those of the N elements that differ from i only on `axes`; the variance is divided by N

    Shapes: the optional `scale` and `bias` have the input's sizes on `axes`, in that order. The output has the
    input's shape.

    >>> baseline.layer_normalization([[1.0, 5.0], [8.0, 2.0]], bias=[0.0, 10.0], epsilon=0).tolist()
    [[-1.0, 11.0], [1.0, 9.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-layernorm
    """

def leaky_relu(input: ArrayLike, *, alpha: float = 0.01, label: str = "") -> NDArray[Any]:
    """Apply the leaky rectified linear unit, which multiplies negative elements by `alpha`.

        output[i] = alpha * input[i] if input[i] < 0 else input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.leaky_relu([-2.0, 3.0], alpha=0.25).tolist()
    [-0.5, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-leakyrelu
    """

def lesser(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether `a` is less than `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] < b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.lesser([1, 2, 3], [2]).tolist()
    [1, 0, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def lesser_or_equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether `a` is at most `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] <= b[i] else 0

    A comparison with NaN gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.lesser_or_equal([1, 2, 3], [2]).tolist()
    [1, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def linear(input: ArrayLike, *, alpha: float = 1, beta: float = 0, label: str = "") -> NDArray[Any]:
    """Multiply each element by `alpha` and add `beta`.

        output[i] = alpha * input[i] + beta

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.linear([1.0, 2.0], alpha=10, beta=1).tolist()
    [11.0, 21.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-linear
    """

def log(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the natural logarithm of each element.

        output[i] = log(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.log([0.0, 1.0, 2.0]).round(4).tolist()
    [-inf, 0.0, 0.6931]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def logical_and(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether both `a` and `b` are non-zero, element by element. The result is uint8.

        output[i] = 1 if a[i] != 0 and b[i] != 0 else 0

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.logical_and([0, 0, 7, 7], [0, 1, 0, 1]).tolist()
    [0, 0, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def logical_not(a: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether each element is zero. The result is uint8.

        output[i] = 1 if a[i] == 0 else 0

    Shapes: `a` has any shape, and the output has the same.

    >>> baseline.logical_not([0, 1, 7]).tolist()
    [1, 0, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def logical_or(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether `a` or `b` is non-zero, element by element. The result is uint8.

        output[i] = 1 if a[i] != 0 or b[i] != 0 else 0

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.logical_or([0, 0, 7, 7], [0, 1, 0, 1]).tolist()
    [0, 1, 1, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def logical_xor(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether exactly one of `a` and `b` is non-zero, element by element. The result is uint8.

        output[i] = 1 if (a[i] != 0) != (b[i] != 0) else 0

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.logical_xor([0, 0, 7, 7], [0, 1, 0, 1]).tolist()
    [0, 1, 1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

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
    """Run a long short-term memory over a sequence. Return a list of the last h, the last c and, if asked, all h.

        X[gate] = that gate's part of (input[step] @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        i = f1(X[i] + R(h)[i] + P[i] * c)      the input gate; h and c are the hidden and cell states
        f = f1(X[f] + R(h)[f] + P[f] * c)      the forget gate; P is peephole_weight
        o = f1(X[o] + R(h)[o] + P[o] * c)      the output gate, which sees the old c
        new c = f * c + i * f2(X[g] + R(h)[g])
        new h = o * f3(new c)

    `activations` is [f1, f2, f3], by default sigmoid, tanh and tanh. `layout` is the order of the gates' parts in
    the weights and biases. In `peephole_weight` it is always i, o, f. Direction "backward" takes the steps from
    last to first, and "both" does each with its own weights. The sequence is always in the input's order. Absent
    operands count as zeros.

    Shapes:
        input                                 [steps, batch, input_size]
        weight                                [D, 4 * hidden_size, input_size]; D is 2 for "both", and otherwise 1
        recurrent_weight                      [D, 4 * hidden_size, hidden_size]
        bias, recurrent_bias                  [D, 4 * hidden_size]
        peephole_weight                       [D, 3 * hidden_size]
        initial states, first two outputs     [D, batch, hidden_size]
        third output, with return_sequence    [steps, D, batch, hidden_size]

    >>> x, weight = [[[8.0]], [[2.0]]], [[[0.0], [0.0], [0.0], [1.0]]]  # new c = (c + x) / 2 and new h = new c / 2
    >>> options = {"activations": ["sigmoid", "relu", "relu"]}
    >>> [y.tolist() for y in baseline.lstm(x, weight, np.zeros((1, 4, 1)), 2, 1, **options)]
    [[[[1.5]]], [[[3.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-lstm
    """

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
    """Compute one time step of a long short-term memory. Return a list of the new hidden and cell states.

        X[gate] = that gate's part of (input @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        i = f1(X[i] + R(h)[i] + P[i] * c)      the input gate; h and c are the hidden and cell states
        f = f1(X[f] + R(h)[f] + P[f] * c)      the forget gate; P is peephole_weight
        o = f1(X[o] + R(h)[o] + P[o] * c)      the output gate, which sees the old c
        new c = f * c + i * f2(X[g] + R(h)[g])
        new h = o * f3(new c)

    `activations` is [f1, f2, f3], by default sigmoid, tanh and tanh. `layout` is the order of the gates' parts in
    the weights and biases. In `peephole_weight` it is always i, o, f.

    Shapes:
        input                                [batch, input_size]
        weight, recurrent_weight             [4 * hidden_size, input_size] and [4 * hidden_size, hidden_size]
        bias, recurrent_bias                 [4 * hidden_size], optional
        peephole_weight                      [3 * hidden_size], optional
        hidden_state, cell_state, outputs    [batch, hidden_size]

    >>> weight = [[0.0], [0.0], [0.0], [1.0]]  # i = o = f = 0.5, so new c = (c + x) / 2 and new h = new c / 2
    >>> options = {"activations": ["sigmoid", "relu", "relu"]}
    >>> [y.tolist() for y in baseline.lstm_cell([[8.0]], weight, np.zeros((4, 1)), [[0.0]], [[4.0]], 1, **options)]
    [[[3.0]], [[6.0]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-lstmcell
    """

def matmul(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Multiply two matrices, or two stacks of matrices.

        output[..., m, n] = sum over k of a[..., m, k] * b[..., k, n]

    Shapes: `a` is [..., M, K], `b` is [..., K, N], and the output is [..., M, N]. The leading axes are broadcast.

    >>> baseline.matmul([[1.0, 2.0]], [[10.0, 1.0], [100.0, 1.0]]).tolist()
    [[210.0, 3.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-matmul
    """

def max(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Take the larger of two tensors element by element.

        output[i] = max(a[i], b[i])

    The result is NaN if either element is NaN, and +0 counts as larger than -0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.max([1, 5], [3]).tolist()
    [3, 5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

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
    """Take the largest element of each window of an image, or NaN if the window holds one.

        output[n, c, y, x] = the maximum over h, w of input[n, c, row, column]
        row = y * strides[0] + h * dilations[0] - padding[0], for h below window_dimensions[0]
        column = x * strides[1] + w * dilations[1] - padding[2], for w below window_dimensions[1]

    `padding` is [top, bottom, left, right]. Positions outside the input are left out, and a window with none inside
    gives 0. By default the window is the whole image, there is no padding, and strides and dilations are 1.

    Shapes:
        input    [N, C, H, W]; layout "nhwc" reorders these axes, and the output's
        output   [N, C, OH, OW], rounded by output_shape_rounding, or the way that gives output_sizes, [OH, OW]
                 OH = (H + top + bottom - (window_dimensions[0] - 1) * dilations[0] - 1) / strides[0] + 1

    >>> baseline.max_pool2d([[[[1.0, 5.0, 3.0, 2.0]]]], window_dimensions=[1, 2], strides=[1, 2]).tolist()
    [[[[5.0, 3.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pool2d-max
    """

def min(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Take the smaller of two tensors element by element.

        output[i] = min(a[i], b[i])

    The result is NaN if either element is NaN, and -0 counts as smaller than +0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.min([1, 5], [3]).tolist()
    [1, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

def mul(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Multiply two tensors element by element.

        output[i] = a[i] * b[i]

    Integer results wrap around.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.mul([2, 3], [10]).tolist()
    [20, 30]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

def neg(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Negate each element.

        output[i] = -input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.neg([-2, 3]).tolist()
    [2, -3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def not_equal(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Test whether `a` differs from `b`, element by element. The result is uint8.

        output[i] = 1 if a[i] != b[i] else 0

    A comparison with NaN gives 1.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.not_equal([1, 2, 3], [2]).tolist()
    [1, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-logical
    """

def pad(
    input: ArrayLike,
    beginning_padding: Sequence[int],
    ending_padding: Sequence[int],
    *,
    mode: Literal["constant", "edge", "reflection"] = "constant",
    value: float = 0,
    label: str = "",
) -> NDArray[Any]:
    """Add elements before and after each axis of the input.

        output[i0, i1, ...] = input[i0 - beginning_padding[0], i1 - beginning_padding[1], ...]

    Outside the input, mode "constant" gives `value`, "edge" gives the nearest element, and "reflection" mirrors the
    input without repeating its edge.

    Shapes: axis d of the output has size beginning_padding[d] + input.shape[d] + ending_padding[d].

    >>> baseline.pad([1, 2, 3], [2], [1], mode="reflection").tolist()
    [3, 2, 1, 2, 3, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pad
    """

def pow(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Raise `a` to the power `b` element by element.

        output[i] = a[i] ** b[i]

    Integer results wrap around. With a negative exponent they are truncated toward zero.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.pow([2.0, 9.0], [3.0, 0.5]).tolist()
    [8.0, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

def prelu(input: ArrayLike, slope: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Apply the parametric rectified linear unit, which multiplies negative elements by a tensor of slopes.

        output[i] = slope[i] * input[i] if input[i] < 0 else input[i]

    Shapes: `input` and `slope` are broadcast together, which gives the output's shape.

    >>> baseline.prelu([-2.0, -2.0, 3.0], [0.5, 2.0, 2.0]).tolist()
    [-1.0, -4.0, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-prelu
    """

def quantize_linear(input: ArrayLike, scale: ArrayLike, zero_point: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Quantize floats to integers, with one scale and zero point for each block of elements.

        output[*i] = round(input[*i] / scale[*block]) + zero_point[*block]
        block[d] = i[d] // (input.shape[d] / scale.shape[d])

    Ties round to even. The output has the data type of `zero_point`, and saturates to its range. If that is
    float8e4m3, `input / scale + zero_point` is rounded once, to that type and not to an integer.

    Shapes: `scale` and `zero_point` have the same shape, of the input's rank, and each of its sizes divides the
    input's. The output has the input's shape.

    >>> baseline.quantize_linear([1.0, 1.25, 999.0], [0.5], np.uint8([10])).tolist()
    [12, 12, 255]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-quantizelinear
    """

def reciprocal(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the reciprocal of each element.

        output[i] = 1 / input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.reciprocal([4.0, 0.0]).tolist()
    [0.25, inf]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def reduce_all(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Test whether all uint8 elements are non-zero along `axes`, which by default are all axes.

        output[*kept] = 1 if input[*kept, *k] != 0 for every k else 0, where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_all([[1, 7], [1, 0]], axes=[1]).tolist()
    [1, 0]

    An extension, not part of WebNN. It follows TensorFlow's tf.math.reduce_all:
    https://www.tensorflow.org/api_docs/python/tf/math/reduce_all
    """

def reduce_any(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Test whether any uint8 element is non-zero along `axes`, which by default are all axes.

        output[*kept] = 1 if input[*kept, *k] != 0 for some k else 0, where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_any([[0, 7], [0, 0]], axes=[1]).tolist()
    [1, 0]

    An extension, not part of WebNN. It follows TensorFlow's tf.math.reduce_any:
    https://www.tensorflow.org/api_docs/python/tf/math/reduce_any
    """

def reduce_l1(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Add the absolute values along `axes`, which by default are all axes.

        output[*kept] = sum over k of abs(input[*kept, *k]), where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_l1([[1, -2], [-3, 4]], axes=[1]).tolist()
    [3, 7]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_l2(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Compute the Euclidean norm along `axes`, which by default are all axes.

        output[*kept] = sqrt(sum over k of input[*kept, *k] ** 2), where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_l2([[3.0, 4.0], [5.0, 12.0]], axes=[1]).tolist()
    [5.0, 13.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_log_sum(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Compute the natural logarithm of the sum along `axes`, which by default are all axes.

        output[*kept] = log(sum over k of input[*kept, *k]), where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_log_sum([[0.25, 0.75], [1.0, 1.0]], axes=[1]).round(4).tolist()
    [0.0, 0.6931]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_log_sum_exp(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Compute the logarithm of the sum of exponentials along `axes`, which by default are all axes.

        output[*kept] = log(sum over k of exp(input[*kept, *k])), where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_log_sum_exp([[0.0, 0.0], [1000.0, 1000.0]], axes=[1]).round(4).tolist()
    [0.6931, 1000.6931]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_max(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Take the largest element along `axes`, which by default are all axes.

        output[*kept] = the maximum over k of input[*kept, *k], where k runs over the coordinates on `axes`

    The result is NaN if any of the elements is NaN.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_max([[1, 2], [4, 3]], axes=[1]).tolist()
    [2, 4]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_mean(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Compute the mean of the elements along `axes`, which by default are all axes.

        output[*kept] = the mean over k of input[*kept, *k], where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_mean([[1.0, 2.0], [3.0, 4.0]], axes=[0], keep_dimensions=True).tolist()
    [[2.0, 3.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_min(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Take the smallest element along `axes`, which by default are all axes.

        output[*kept] = the minimum over k of input[*kept, *k], where k runs over the coordinates on `axes`

    The result is NaN if any of the elements is NaN.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_min([[1, 2], [4, 3]], axes=[1]).tolist()
    [1, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_product(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Multiply the elements along `axes`, which by default are all axes.

        output[*kept] = product over k of input[*kept, *k], where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_product([[1, 2], [3, 4]], axes=[1]).tolist()
    [2, 12]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_sum(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Add the elements along `axes`, which by default are all axes.

        output[*kept] = sum over k of input[*kept, *k], where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_sum([[1, 2], [3, 4]], axes=[1]).tolist()
    [3, 7]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def reduce_sum_square(
    input: ArrayLike, *, axes: Sequence[int] | None = None, keep_dimensions: bool = False, label: str = ""
) -> NDArray[Any]:
    """Add the squares of the elements along `axes`, which by default are all axes.

        output[*kept] = sum over k of input[*kept, *k] ** 2, where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_sum_square([[1, 2], [3, 4]], axes=[1]).tolist()
    [5, 25]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """

def relu(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Apply the rectified linear unit, which replaces negative elements by zero.

        output[i] = max(input[i], 0)

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.relu([-1.0, 2.0]).tolist()
    [0.0, 2.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-relu-method
    """

def resample2d(
    input: ArrayLike,
    *,
    mode: Literal["nearest-neighbor", "linear"] = "nearest-neighbor",
    scales: Sequence[float] | None = None,
    sizes: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """Resize two axes of the input, by nearest-neighbour or linear interpolation.

        output[n, c, y, x] = the input interpolated at [n, c, position(y), position(x)], for the default axes [2, 3]
        position(j) = (j + 1/2) * old_size / new_size - 1/2, limited to the range from 0 to old_size - 1

    Halfway between two pixels, the nearest neighbour is the lower one. Linear results of an integer type are
    rounded to nearest, ties to even.

    Shapes: `input` has rank 4. On `axes` the output has `sizes`, or else the input's sizes times `scales`, rounded
    down.

    >>> baseline.resample2d([[[[0.0, 4.0]]]], scales=[1, 2], mode="linear").tolist()
    [[[[0.0, 1.0, 3.0, 4.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-resample2d-method
    """

def reshape(input: ArrayLike, new_shape: Sequence[int], *, label: str = "") -> NDArray[Any]:
    """Give the input another shape, keeping its elements in row-major order.

        output.flat[k] = input.flat[k]

    Shapes: the output has `new_shape`, which must have as many elements as the input.

    >>> baseline.reshape([1, 2, 3, 4], [2, 2]).tolist()
    [[1, 2], [3, 4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reshape-method
    """

def reverse(input: ArrayLike, *, axes: Sequence[int] | None = None, label: str = "") -> NDArray[Any]:
    """Reverse the order of the elements along `axes`, which by default are all axes.

        output[*i] = input[*i, but with input.shape[d] - 1 - i[d] on each axis d of `axes`]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.reverse([[1, 2], [3, 4]], axes=[1]).tolist()
    [[2, 1], [4, 3]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reverse-method
    """

def round_even(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Round each element to the nearest integer, ties to even, keeping its float type.

        output[i] = round(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.round_even([0.5, 1.5, 2.5, 2.6]).tolist()
    [0.0, 2.0, 2.0, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def scatter_elements(
    input: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    *,
    axis: int = 0,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """Copy the input, and replace single elements along one axis by `updates`.

        output[*i, but with indices[*i] as the coordinate on `axis`] = updates[*i]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped. If several updates go to one element, the last in row-major order stays.

    Shapes: `indices` and `updates` have the same shape, which is the input's except on `axis`. The output has the
    input's shape.

    >>> baseline.scatter_elements([[1, 2, 3], [4, 5, 6]], [[2], [0]], [[30], [40]], axis=1).tolist()
    [[1, 2, 30], [40, 5, 6]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-scatterelements
    """

def scatter_nd(
    input: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    *,
    out_of_bounds: Literal["raise", "clamp"] = "raise",
    label: str = "",
) -> NDArray[Any]:
    """Copy the input, and replace the elements or slices at the given leading coordinates by `updates`.

        output[indices[*j, 0], ..., indices[*j, K - 1], *rest] = updates[*j, *rest]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped. If several updates go to one element, the last in row-major order stays.

    Shapes: `indices` is [*J, K], and `updates` is [*J, *input.shape[K:]]. The output has the input's shape.

    >>> baseline.scatter_nd([[1, 2], [3, 4]], [[1]], [[30, 40]]).tolist()
    [[1, 2], [30, 40]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-scatternd
    """

def sigmoid(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Apply the logistic sigmoid function.

        output[i] = 1 / (1 + exp(-input[i]))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sigmoid([0.0, 1.0]).round(4).tolist()
    [0.5, 0.7311]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-sigmoid-method
    """

def sign(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Give the sign of each element as 1, -1 or 0. NaN gives 0.

        output[i] = 1 if input[i] > 0 else -1 if input[i] < 0 else 0

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sign([-5, 0, 3]).tolist()
    [-1, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def sin(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the sine of each element, in radians.

        output[i] = sin(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sin([0.0, np.pi / 6]).round(4).tolist()
    [0.0, 0.5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def slice(
    input: ArrayLike,
    starts: Sequence[int],
    sizes: Sequence[int],
    *,
    strides: Sequence[int] | None = None,
    label: str = "",
) -> NDArray[Any]:
    """Take a rectangular part of the input, optionally with strides.

        output[i0, i1, ...] = input[starts[0] + i0 * strides[0], starts[1] + i1 * strides[1], ...]

    `sizes` counts input elements, including those that a stride skips. Strides are 1 by default.

    Shapes: each list has an item for each axis of the input. Axis d of the output has size ceil(sizes[d] /
    strides[d]).

    >>> baseline.slice([0, 1, 2, 3, 4, 5], [1], [5], strides=[2]).tolist()
    [1, 3, 5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-slice
    """

def softmax(input: ArrayLike, axis: int, *, label: str = "") -> NDArray[Any]:
    """Turn the values along one axis into probabilities that add up to 1.

        output[*before, j, *after] = exp(input[*before, j, *after]) / sum over k of exp(input[*before, k, *after])

    Shapes: `input` has any shape that includes `axis`, and the output has the same.

    >>> baseline.softmax([[7.0, 7.0], [0.0, -np.inf]], 1).tolist()
    [[0.5, 0.5], [1.0, 0.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-softmax-method
    """

def softplus(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Apply the softplus function, a smooth approximation of relu.

        output[i] = log(1 + exp(input[i]))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.softplus([0.0, 1000.0]).round(4).tolist()
    [0.6931, 1000.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-softplus-method
    """

def softsign(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Apply the softsign function.

        output[i] = input[i] / (1 + abs(input[i]))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.softsign([-1.0, 3.0]).tolist()
    [-0.5, 0.75]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-softsign-method
    """

def split(input: ArrayLike, splits: int | Sequence[int], *, axis: int = 0, label: str = "") -> list[NDArray[Any]]:
    """Split the input along one axis, and return the list of parts.

        outputs[p][*before, j, *after] = input[*before, (total size of the parts before p) + j, *after]

    `splits` is the number of equal parts, or the list of their sizes.

    Shapes: each part has the input's shape, except on `axis`.

    >>> [part.tolist() for part in baseline.split([1, 2, 3], [1, 2])]
    [[1], [2, 3]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-split
    """

def sqrt(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the square root of each element.

        output[i] = sqrt(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sqrt([9.0, -1.0]).tolist()
    [3.0, nan]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def sub(a: ArrayLike, b: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Subtract `b` from `a` element by element.

        output[i] = a[i] - b[i]

    Integer results wrap around.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.sub([5, 7], [1]).tolist()
    [4, 6]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

def tan(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the tangent of each element, in radians.

        output[i] = sin(input[i]) / cos(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.tan([0.0, np.pi / 4]).round(4).tolist()
    [0.0, 1.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """

def tanh(input: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Compute the hyperbolic tangent of each element.

        output[i] = (exp(2 * input[i]) - 1) / (exp(2 * input[i]) + 1)

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.tanh([0.0, 1.0]).round(4).tolist()
    [0.0, 0.7616]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-tanh-method
    """

def tile(input: ArrayLike, repetitions: Sequence[int], *, label: str = "") -> NDArray[Any]:
    """Repeat the whole input along each axis.

        output[i0, i1, ...] = input[i0 % input.shape[0], i1 % input.shape[1], ...]

    Shapes: axis d of the output has size input.shape[d] * repetitions[d].

    >>> baseline.tile([1, 2], [2]).tolist()
    [1, 2, 1, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-tile
    """

def transpose(input: ArrayLike, *, permutation: Sequence[int] | None = None, label: str = "") -> NDArray[Any]:
    """Reorder the axes of the input. By default they are reversed.

        output[i[permutation[0]], i[permutation[1]], ...] = input[i[0], i[1], ...]

    Shapes: axis d of the output has the size of axis permutation[d] of the input.

    >>> baseline.transpose([[[1, 2], [3, 4]]], permutation=[2, 0, 1]).tolist()
    [[[1, 3]], [[2, 4]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-transpose
    """

def triangular(input: ArrayLike, *, upper: bool = True, diagonal: int = 0, label: str = "") -> NDArray[Any]:
    """Keep the upper or lower triangle of each matrix, and set the other elements to zero.

        output[..., m, n] = input[..., m, n] if (n - m >= diagonal if upper else n - m <= diagonal) else 0

    Shapes: `input` is [..., M, N], and the output has the same shape.

    >>> baseline.triangular([[1, 2], [3, 4]], upper=False).tolist()
    [[1, 0], [3, 4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-triangular
    """

def where(condition: ArrayLike, true_value: ArrayLike, false_value: ArrayLike, *, label: str = "") -> NDArray[Any]:
    """Select each element from one of two tensors, by a uint8 condition.

        output[i] = true_value[i] if condition[i] != 0 else false_value[i]

    Shapes: all three operands are broadcast together, which gives the output's shape.

    >>> baseline.where([1, 0, 1], [1, 2, 3], [-1]).tolist()
    [1, -1, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-where
    """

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
