"""Seeded random valid ONNX nodes, with a recipe for each operator that the importer reads."""

import math
import zlib

import numpy as np
from onnx import helper, numpy_helper

RECIPES = {}


def recipe(names, domain=""):
    """Register a function that takes a `Draw` and returns the inputs and attributes of a node of these operators."""
    operators = [f"{domain}.{name}" if domain else name for name in names.split()]
    return lambda function: RECIPES.update(dict.fromkeys(operators, function)) or function


class Fixed:
    """An input that the importer needs as a constant. Any other input after the first may also be a run-time one."""

    def __init__(self, values, dtype=np.int64):
        self.array = np.asarray(values, dtype)


class Draw:
    """The random choices for one node. A recipe may change `opset`, `outputs`, and the `skipped` ones among those."""

    def __init__(self, op_type, seed):
        self.random = np.random.default_rng([zlib.crc32(op_type.encode()), seed])
        self.op_type, self.dtype, self.opset, self.outputs = op_type, (np.float32, np.float16)[seed % 2], 21, 1
        self.skipped = ()

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def int(self, low, high):
        return int(self.random.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def shape(self, least_rank=1, most_rank=4):
        return self.ints(self.int(least_rank, most_rank), 1, 6)

    def axis(self, shape):
        return self.int(-len(shape), len(shape) - 1)

    def axes(self, shape):
        chosen = self.random.permutation(len(shape))[: self.int(1, len(shape))]
        return [int(axis) - self.pick(0, len(shape)) for axis in chosen]

    def broadcastable(self, shape):
        return [self.pick(size, size, 1) for size in shape[self.int(0, len(shape)) :]]

    def floats(self, shape, scale=None):
        return np.asarray(self.random.standard_normal(shape) * (scale or self.pick(0.01, 1, 1, 8)), self.dtype)

    def positive(self, shape, scale=1):
        return np.asarray(self.random.uniform(0.1, 3, shape) * scale, self.dtype)

    def integers(self, shape, dtype, low=None, high=None):
        low, high = np.iinfo(dtype).min if low is None else low, np.iinfo(dtype).max if high is None else high
        return np.asarray(self.random.integers(low, high, shape, endpoint=True), dtype)

    def bools(self, shape):
        return np.asarray(self.random.random(shape) < 0.5)


def random_model(operator, seed):
    """Return a model of one random node, and its run-time inputs. Odd seeds use float16."""
    domain, _, op_type = operator.rpartition(".")
    draw = Draw(op_type, seed)
    operands, attributes = RECIPES[operator](draw)
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    inputs, constants = {}, {}
    for name, operand in zip(names, operands):
        if isinstance(operand, Fixed):
            constants[name] = operand.array
        elif name:
            (constants if inputs and draw.pick(True, False) else inputs)[name] = np.asarray(operand)
    while not names[-1]:
        names.pop()
    outputs = ["" if i in draw.skipped else f"y{i}" for i in range(draw.outputs)]
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, domain=domain, **attributes)],
        "random",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in inputs.items()
        ],
        list(map(helper.make_empty_tensor_value_info, filter(None, outputs))),
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    opsets = [helper.make_opsetid("", draw.opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), inputs


@recipe("Abs Ceil Cos Cosh Erf Exp Floor HardSwish Identity IsNaN Mish Neg Reciprocal Relu Round Sigmoid Sign Sin")
@recipe("Sinh Softplus Softsign Tan Tanh Dropout")
def _unary(d):
    d.opset = d.pick(18, 21, 22)
    return [d.floats([*d.shape(0, 2), 40])], {}


@recipe("Log Sqrt")
def _unary_of_positives(d):
    return [d.positive([*d.shape(0, 2), 40], d.pick(0.01, 1, 100))], {}


@recipe("Celu Elu HardSigmoid LeakyRelu Selu Shrink Swish ThresholdedRelu")
def _activation(d):
    names = {"HardSigmoid": "alpha beta", "Selu": "alpha gamma", "Shrink": "bias lambd"}.get(d.op_type, "alpha")
    d.opset, d.dtype = 24 if d.op_type == "Swish" else 21, np.float32 if d.op_type == "Celu" else d.dtype
    return [d.floats([5, 80])], {name: d.pick(None, 0.1, 0.3, 1.0, 1.7) for name in names.split()}


@recipe("Gelu")
def _gelu(d):
    return [d.floats([5, 80])], {"approximate": d.pick("none", "tanh")}


@recipe("IsInf")
def _is_inf(d):
    x = d.random.choice([-np.inf, np.inf, np.nan, 1], d.shape()).astype(d.dtype)
    return [x], d.pick({}, {"detect_negative": 0}, {"detect_positive": 0})


@recipe("Clip")
def _clip(d):
    x, bounds = np.append(d.floats(20), d.dtype([-np.inf, np.inf])), [d.pick(None, d.floats(())) for _ in range(2)]
    d.opset = d.pick(9, 13)
    if d.opset == 9:
        return [x], {"min": d.pick(None, -0.3), "max": d.pick(None, 0.7)}
    return [x, *bounds], {}


@recipe("Add Div Equal Greater GreaterOrEqual Less LessOrEqual Mul PRelu Sub")
def _binary(d):
    shape = d.shape(0)
    return [d.floats(shape), d.floats(d.broadcastable(shape))], {}


@recipe("Max Mean Min Sum")
def _variadic(d):
    shape = d.shape(0)
    return [d.floats(shape), *(d.floats(d.broadcastable(shape)) for _ in range(d.int(0, 4)))], {}


@recipe("Pow")
def _pow(d):
    shape = d.shape()
    exponent = d.pick(d.floats(d.broadcastable(shape), 1), Fixed(d.pick(2, 3, 0.5, -1), np.float32), Fixed(2))
    return [d.positive(shape), exponent], {}


@recipe("Mod")
def _mod(d):
    shape, dtype = d.shape(), d.pick(np.int32, np.int64)
    divisor = d.integers(shape, dtype, 1, 9) * d.random.choice([-1, 1], shape).astype(dtype)
    return [d.integers(shape, dtype, -99, 99), divisor], {"fmod": d.int(0, 1)}


@recipe("And Not Or Xor")
def _logical(d):
    shape = d.shape(0)
    return [d.bools(shape)] if d.op_type == "Not" else [d.bools(shape), d.bools(d.broadcastable(shape))], {}


@recipe("Where")
def _where(d):
    shape = d.shape()
    return [d.bools(d.broadcastable(shape)), d.floats(shape), d.floats(d.broadcastable(shape))], {}


@recipe("Cast CastLike")
def _cast(d):
    x, to = d.floats(d.shape(), 8), np.dtype(d.pick("float16", "float32", "int8", "int32", "int64", "bool"))
    return ([x], {"to": helper.np_dtype_to_tensor_dtype(to)}) if d.op_type == "Cast" else ([x, Fixed(0, to)], {})


@recipe("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum")
@recipe("ReduceSumSquare")
def _reduction(d):
    shape, d.opset = d.shape(), d.pick(11, 18, 21)
    x, axes = d.positive(shape) if d.op_type == "ReduceLogSum" else d.floats(shape), d.pick(None, *[d.axes(shape)] * 2)
    if d.opset == 11:
        return [x], {"axes": axes, "keepdims": d.int(0, 1)}
    return [x, axes and Fixed(axes)], {"keepdims": d.int(0, 1), "noop_with_empty_axes": d.int(0, 1)}


@recipe("ArgMax ArgMin")
def _position(d):
    x = d.floats(shape := d.shape(), 1).round()
    return [x], {"axis": d.axis(shape), "keepdims": d.int(0, 1), "select_last_index": d.int(0, 1)}


@recipe("CumSum")
def _cumulative_sum(d):
    x = d.floats(shape := d.shape())
    return [x, Fixed(d.axis(shape))], {"exclusive": d.int(0, 1), "reverse": d.int(0, 1)}


@recipe("Flatten Hardmax LogSoftmax Softmax")
def _along_an_axis(d):
    shape, d.opset = d.shape(), d.pick(11, 13)
    return [d.floats(shape)], {"axis": d.axis(shape)}


@recipe("LpNormalization")
def _lp_normalization(d):
    return [d.floats(shape := d.shape())], {"axis": d.axis(shape), "p": d.int(1, 2)}


@recipe("MeanVarianceNormalization")
def _mean_variance_normalization(d):
    d.dtype = np.float32  # its function body adds a float32 constant
    return [d.floats(d.ints(4, 2, 5))], {"axes": d.pick(None, [1, 2, 3])}


@recipe("LRN")
def _lrn(d):
    attributes = {
        "size": d.pick(1, 3, 5),
        "alpha": d.pick(1e-4, 0.5),
        "beta": d.pick(0.75, 0.5),
        "bias": d.pick(1.0, 2.0),
    }
    return [d.floats(d.shape(4, 4))], attributes


@recipe("BatchNormalization InstanceNormalization GroupNormalization")
def _channel_normalization(d):
    groups, attributes = d.int(1, 3), {"epsilon": d.pick(1e-5, 1e-3, 1e-12)}
    channels = groups * d.int(1, 3)
    operands = [d.floats([d.int(1, 2), channels, *d.ints(d.int(1, 3), 2, 5)]), d.floats(channels), d.floats(channels)]
    if d.op_type == "BatchNormalization":
        operands += [d.floats(channels), d.positive(channels)]
    return operands, attributes | {"num_groups": groups if d.op_type == "GroupNormalization" else None}


@recipe("LayerNormalization RMSNormalization")
def _layer_normalization(d):
    shape = [*d.shape(0, 3), d.int(2, 40)]
    axis = d.axis(shape)
    operands = [d.floats(shape), d.floats(shape[axis:])]
    if d.op_type == "LayerNormalization":
        d.outputs = d.pick(1, 1, 3)
        operands.append(d.pick(None, d.floats(shape[axis:])))
    else:
        d.opset = 23
    return operands, {"axis": axis, "epsilon": d.pick(1e-5, 1e-6, 1e-12)}


def _window(d, rank):
    kernel = d.ints(rank, 1, 3)
    attributes = {"kernel_shape": kernel, "strides": d.ints(rank, 1, 3), "dilations": d.pick(None, d.ints(rank, 1, 2))}
    if auto_pad := d.pick(None, None, "SAME_UPPER", "SAME_LOWER", "VALID"):
        return attributes | {"auto_pad": auto_pad}
    return attributes | {"pads": [d.int(0, size - 1) for size in kernel * 2]}


@recipe("AveragePool LpPool MaxPool")
def _pool(d):
    rank, d.opset = d.int(1, 3), d.pick(19, 22)
    own = {"AveragePool": {"count_include_pad": d.int(0, 1)}, "LpPool": {"p": d.int(1, 3)}}.get(d.op_type, {})
    return [d.floats([1, 2, *d.ints(rank, 5, 9)])], _window(d, rank) | own | {"ceil_mode": d.int(0, 1)}


@recipe("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def _global_pool(d):
    return [d.floats(d.shape(3, 5))], {"p": d.int(1, 3) if d.op_type == "GlobalLpPool" else None}


def convolution_shapes(d):
    """Return the shapes of an input and a filter, and the attributes that go with them."""
    rank, group = d.int(1, 2), d.int(1, 3)
    attributes, (inner, outer) = _window(d, rank) | {"group": group}, d.ints(2, 1, 4)
    return (
        [d.int(1, 2), inner * group, *d.ints(rank, 5, 9)],
        [outer * group, inner, *attributes["kernel_shape"]],
        attributes,
    )


@recipe("Conv")
def _conv(d):
    x, w, attributes = convolution_shapes(d)
    return [d.floats(x), d.floats(w), d.pick(None, d.floats(w[0]))], attributes


@recipe("ConvTranspose")
def _conv_transpose(d):
    x, w, attributes = convolution_shapes(d)
    attributes["output_padding"] = d.pick(None, [d.int(0, stride - 1) for stride in attributes["strides"]])
    return [d.floats([x[0], w[0], *x[2:]]), d.floats(w), d.pick(None, d.floats(x[1]))], attributes


def quantized(d, shape, dtype):
    """Return a tensor, its scale and its zero point. Values take 7 bits, so that no pair of products saturates."""
    low, high = (0, 127) if dtype == np.uint8 else (-64, 63)
    return d.integers(shape, dtype, low, high), np.float32(d.positive((), 0.01)), d.integers((), dtype, low, high)


@recipe("ConvInteger MatMulInteger QLinearConv QLinearMatMul")
def _integer_product(d):
    m, k, n = d.ints(3, 1, 40)
    x, w, attributes = convolution_shapes(d) if "Conv" in d.op_type else ([*d.shape(0, 1), m, k], [k, n], {})
    left, right = quantized(d, x, np.uint8), quantized(d, w, d.pick(np.uint8, np.int8))
    if d.op_type.endswith("Integer"):
        return [left[0], right[0], left[2], right[2]], attributes
    bias = d.pick(None, d.integers(w[0], np.int32, -999, 999)) if attributes else None
    return [*left, *right, np.float32(d.positive((), 0.03)), np.uint8(128), bias], attributes


@recipe("MatMul")
def _matmul(d):
    (m, k, n), batch = d.ints(3, 1, 40), d.shape(0, 2)
    return [d.floats(d.pick([k], [*batch, m, k])), d.floats(d.pick([k], [*d.broadcastable(batch), k, n]))], {}


@recipe("Gemm")
def _gemm(d):
    (m, k, n), (trans_a, trans_b) = d.ints(3, 1, 40), d.ints(2, 0, 1)
    a, b = d.floats([k, m] if trans_a else [m, k]), d.floats([n, k] if trans_b else [k, n])
    attributes = {"alpha": d.pick(1.0, 0.3), "beta": d.pick(1.0, 0.0, -0.7), "transA": trans_a, "transB": trans_b}
    return [a, b, d.pick(None, d.floats(d.broadcastable([m, n])))], attributes


@recipe("Einsum")
def _einsum(d):
    equation = d.pick("ij,jk", "bij,bkj->bik", "ii->i", "ij->", "i,j->ji", "ij,jk,kl->il", "bij,ij->b", "ijk->kj")
    sizes = dict(zip("bijkl", d.ints(5, 1, 6)))
    return [d.floats([sizes[c] for c in term]) for term in equation.split("->")[0].split(",")], {"equation": equation}


@recipe("MatMulNBits", "com.microsoft")
def _matmul_n_bits(d):
    bits, block, blocks, n = d.pick(2, 4, 4, 8), d.pick(16, 32, 128), d.int(1, 4), d.int(1, 20)
    k = block * blocks - d.pick(0, 0, 7)
    weights = Fixed(d.integers([n, blocks, block * bits // 8], np.uint8), np.uint8)
    zeros = d.pick(None, Fixed(d.integers([n, math.ceil(blocks * bits / 8)], np.uint8), np.uint8))
    operands = [d.floats([*d.shape(1, 2), k]), weights, d.positive([n, blocks], 2.0**-bits), zeros, None]
    attributes = {"K": k, "N": n, "bits": bits, "block_size": block, "accuracy_level": d.pick(0, 1, 2, 3, 4, 4, 4)}
    return [*operands, d.pick(None, d.floats(n))], attributes


@recipe("QuantizeLinear DequantizeLinear")
def _quantization(d):
    shape, dtype, block = d.shape(), d.pick(np.int8, np.uint8), d.pick(0, 0, 2, 4)
    axis = d.axis(shape)
    blocked = [math.ceil(size / (block or 1)) if i == axis % len(shape) else size for i, size in enumerate(shape)]
    scales = blocked if block else d.pick([], [shape[axis]])
    x = d.floats(shape) if d.op_type == "QuantizeLinear" else d.integers(shape, dtype)
    return [x, d.positive(scales, 0.02), d.pick(None, d.integers(scales, dtype))], {"axis": axis, "block_size": block}


@recipe("DynamicQuantizeLinear")
def _dynamic_quantization(d):
    d.dtype, d.outputs = np.float32, 3
    return [d.pick(d.floats, d.positive)(d.shape())], {}


@recipe("GRU LSTM RNN")
def _recurrent(d):
    (steps, batch, width, size), direction = d.ints(4, 1, 4), d.pick("forward", "reverse", "bidirectional")
    ways, rows = 2 if direction == "bidirectional" else 1, size * {"RNN": 1, "GRU": 3, "LSTM": 4}[d.op_type]
    d.outputs = d.int(1, 3 if d.op_type == "LSTM" else 2)
    operands = [d.floats(shape, 0.5) for shape in ([steps, batch, width], [ways, rows, width], [ways, rows, size])]
    states = [d.pick(None, d.floats([ways, batch, size], 1)) for _ in range(2 if d.op_type == "LSTM" else 1)]
    activations = [d.pick("Relu", "Sigmoid", "Tanh") for _ in range({"RNN": 1, "GRU": 2, "LSTM": 3}[d.op_type])]
    attributes = {"hidden_size": size, "direction": direction, "activations": d.pick(None, activations * ways)}
    attributes["linear_before_reset"] = d.int(0, 1) if d.op_type == "GRU" else None
    return [*operands, d.pick(None, d.floats([ways, 2 * rows], 0.5)), None, *states], attributes


@recipe("Resize")
def _resize(d):
    shape, mode = [d.int(1, 2), 2, d.int(2, 12), d.pick(3, 7, 32, 200)], d.pick("nearest", "linear", "cubic")
    transformation = d.pick(
        *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
        *("tf_half_pixel_for_nn", "tf_crop_and_resize"),
    )
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation}
    attributes["nearest_mode"] = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": d.pick(-0.75, -0.5), "exclude_outside": d.int(0, 1)}
    if transformation == "tf_half_pixel_for_nn":
        d.opset = 11
    elif mode != "nearest":
        attributes["antialias"] = d.pick(0, 0, 1)
    roi = Fixed([0, 0, *d.random.uniform(-0.2, 0.4, 2), 1, 1, *d.random.uniform(0.6, 1.2, 2)], np.float32)
    roi = roi if transformation == "tf_crop_and_resize" else Fixed([], np.float32)
    if d.pick(True, False):
        return [
            d.floats(shape),
            roi,
            Fixed([1, 1, *(d.pick(0.5, 0.7, 1, 1.5, 2, 3) for _ in range(2))], "f4"),
        ], attributes
    sizes = Fixed([*shape[:2], d.int(1, 20), d.pick(1, 5, 64, 333)])
    return [d.floats(shape), roi, Fixed([], np.float32) if d.opset == 11 else None, sizes], attributes


@recipe("Upsample")
def _upsample(d):
    d.opset, scales = 9, [1, 1, *(d.pick(1, 1.5, 2, 3) for _ in range(2))]
    return [d.floats(d.shape(4, 4)), Fixed(scales, np.float32)], {"mode": d.pick("nearest", "linear")}


@recipe("Reshape")
def _reshape(d):
    shape = d.shape(2)
    return [d.floats(shape), Fixed(d.pick([0, -1], [-1], shape[::-1]))], {}


@recipe("Squeeze")
def _squeeze(d):
    return [d.floats([1, d.int(1, 3), 1, 2]), d.pick(None, Fixed([]), Fixed([0]), Fixed([-2, 0]))], {}


@recipe("Unsqueeze")
def _unsqueeze(d):
    return [d.floats(d.shape()), Fixed(d.pick([0], [-1], [1, 0], [-2, -1], [-1, 0]))], {}


@recipe("Transpose")
def _transpose(d):
    return [d.floats(shape := d.shape())], {"perm": d.pick(None, d.random.permutation(len(shape)).tolist())}


@recipe("Expand")
def _expand(d):
    shape = d.shape()
    return [d.floats(d.broadcastable(shape)), Fixed(d.broadcastable(shape))], {}


@recipe("Tile")
def _tile(d):
    return [d.floats(shape := d.shape()), Fixed(d.ints(len(shape), 1, 3))], {}


@recipe("Concat")
def _concat(d):
    x = d.floats(shape := d.shape())
    axis = d.axis(shape)
    return [x, *(x.repeat(d.int(0, 2), axis) for _ in range(d.int(0, 3)))], {"axis": axis}


@recipe("Split")
def _split(d):
    d.outputs, x = d.int(1, 3), d.floats([7, 8])
    sizes = d.pick(None, Fixed([*[2] * (d.outputs - 1), 10 - 2 * d.outputs]))
    return [x, sizes], {"axis": 1} if sizes else {"axis": d.axis(x.shape), "num_outputs": d.outputs}


@recipe("Slice")
def _slice(d):
    step, ends = d.pick(1, 2, -1, -3), [d.pick(-99, -5, 0, 1), d.pick(-1, 4, 2**62)]
    start, end = ends if step > 0 else ends[::-1]
    return [d.floats([6, 7]), Fixed([start]), Fixed([end]), Fixed([d.int(-2, 1)]), Fixed([step])], {}


@recipe("Pad")
def _pad(d):
    shape, mode = d.ints(d.int(1, 4), 5, 7), d.pick("constant", "edge", "reflect", "wrap")
    value = d.pick(None, Fixed(1.5, d.dtype)) if mode == "constant" else None
    return [d.floats(shape), Fixed(d.ints(2 * len(shape), d.pick(0, -1), 2)), value], {"mode": mode}


@recipe("CenterCropPad")
def _center_crop_pad(d):
    return [d.floats(shape := d.shape()), Fixed(d.ints(len(shape), 1, 8))], {}


@recipe("Trilu")
def _trilu(d):
    return [d.floats(d.shape(2)), d.pick(None, Fixed(d.int(-7, 7)))], {"upper": d.int(0, 1)}


@recipe("DepthToSpace SpaceToDepth")
def _blocks(d):
    size, mode = d.int(1, 3), d.pick("DCR", "CRD") if d.op_type == "DepthToSpace" else None
    return [d.floats([2, 2 * size * size, size, 2 * size])], {"blocksize": size, "mode": mode}


@recipe("Gather GatherElements")
def _gather(d):
    axis = d.axis(shape := d.shape())
    sizes = d.shape(0, 2) if d.op_type == "Gather" else [d.int(1, size) for size in shape]
    indices = d.integers(sizes, d.pick(np.int32, np.int64), -shape[axis], shape[axis] - 1)
    return [d.floats(shape), indices], {"axis": axis}


@recipe("GatherND")
def _gather_nd(d):
    shape, batch_dims = d.shape(2), d.int(0, 1)
    indexed = np.array(shape[batch_dims : d.int(batch_dims + 1, len(shape))])
    indices = d.random.integers(-indexed, indexed, [*shape[:batch_dims], 3, indexed.size])
    return [d.floats(shape), indices], {"batch_dims": batch_dims}


@recipe("Scatter ScatterElements")
def _scatter_elements(d):
    axis, d.opset = d.axis(shape := d.shape()), 9 if d.op_type == "Scatter" else 21
    indices = d.random.random(shape).argsort(axis)[tuple(slice(d.int(1, size)) for size in shape)]
    return [d.floats(shape), indices, d.floats(indices.shape)], {"axis": axis}


@recipe("ScatterND")
def _scatter_nd(d):
    shape = d.shape()
    indices = d.random.permutation(shape[0])[: d.int(1, shape[0]), None] - d.pick(0, shape[0])
    return [d.floats(shape), indices, d.floats([len(indices), *shape[1:]])], {}


@recipe("Compress")
def _compress(d):
    return [d.floats([4, 5]), Fixed([*d.bools(2), True], bool)], {"axis": d.pick(None, 0, -1)}


@recipe("OneHot")
def _one_hot(d):
    d.opset, shape = d.pick(9, 11), d.shape(1, 3)
    indices = d.integers(shape, np.int64, -6, 6)
    return [indices, Fixed(4), np.float32([-1, 2.5])], {"axis": d.int(-1, len(shape))}


@recipe("ReverseSequence")
def _reverse_sequence(d):
    shape, batch = d.shape(2), d.int(0, 1)
    lengths = d.integers(shape[batch], np.int64, 1, shape[1 - batch])
    return [d.floats(shape), lengths], {"batch_axis": batch, "time_axis": 1 - batch}


@recipe("Attention")
def _attention(d):
    d.opset, (heads, queries, keys, size) = 23, d.ints(4, 1, 6)
    shapes = [2, heads * d.int(1, 2), queries, size], [2, heads, keys, size], [2, heads, keys, d.int(1, 6)]
    mask = d.pick(None, d.floats([queries, keys], 1), d.bools([queries, keys]) | (np.arange(keys) == 0))
    attributes = {"is_causal": d.int(0, 1), "scale": d.pick(None, 0.3), "softcap": d.pick(None, 2.0)}
    return [*(d.floats(shape, 1) for shape in shapes), mask], attributes


@recipe("RotaryEmbedding")
def _rotary_embedding(d):
    d.opset, (heads, tokens, half) = 23, d.ints(3, 1, 4)
    tables = [d.floats([9, half], 1) for _ in range(2)]
    positions = d.integers([2, tokens], np.int64, 0, 8)
    return [d.floats([2, heads, tokens, 2 * half]), *tables, positions], {"interleaved": d.int(0, 1)}


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def _loss(d):
    shape = d.ints(d.int(2, 4), 2, 5)
    labels = d.integers([shape[0], *shape[2:]], np.int64, 0, shape[1] - 1)
    attributes = {"reduction": d.pick("none", "sum", "mean"), "ignore_index": d.pick(None, -100)}
    return [d.floats(shape), labels, d.pick(None, d.positive(shape[1]))], attributes


@recipe("AffineGrid")
def _affine_grid(d):
    return [d.floats([2, 2, 3]), Fixed([2, 1, *d.ints(2, 2, 9)])], {"align_corners": d.int(0, 1)}
