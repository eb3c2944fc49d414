"""Oracles for convolution, pooling and resampling: loops over exact numbers, in NCHW order."""

import math
from fractions import Fraction

import numpy as np
from oracle_elementwise import largest
from oracle_numbers import Near, Rounded, Same, as_option, exact, mp, to_mpf
from oracle_sampling import Example, oracle

HALF = Fraction(1, 2)


def _stored(array, order, layout):
    return array.transpose([order.index(letter) for letter in layout])


def _geometry(draw):
    options = draw.some(padding=draw.sizes(4, 0, 2), strides=draw.sizes(2), dilations=draw.sizes(2, 1, 2))
    return options, options.get("padding", [0] * 4), options.get("strides", [1, 1]), options.get("dilations", [1, 1])


def _spans(taps, dilations):
    return [(count - 1) * dilation + 1 for count, dilation in zip(taps, dilations)]


def _fitting(draw, spans, padding):
    return [max(1, spans[i] - sum(padding[2 * i : 2 * i + 2])) + draw.randint(0, 2) for i in range(2)]


def _channels(draw, options):
    options |= draw.some(groups=draw.randint(1, 3), input_layout=draw.choice(["nchw", "nhwc"]))
    batches, inputs, outputs = draw.shape(3, 4)
    return batches, options.get("groups", 1), inputs, outputs


def _convolved(draw, x, stored_filter, options, wanted):
    options |= draw.some(bias=draw.tensor([wanted.shape[1]]))
    if "bias" in options:
        wanted = wanted + exact(options["bias"]).reshape(-1, 1, 1)
    x, wanted = (_stored(array, "nchw", options.get("input_layout", "nchw")) for array in (x, wanted))
    return Example([x, stored_filter], options, [Rounded(wanted, draw.data_type)])


@oracle("conv2d")
def conv2d(draw):
    options, padding, strides, dilations = _geometry(draw)
    batches, groups, inputs, outputs = _channels(draw, options)
    taps = draw.sizes(2)
    spans = _spans(taps, dilations)
    x = draw.tensor([batches, groups * inputs, *_fitting(draw, spans, padding)])
    filter = draw.tensor([groups * outputs, inputs, *taps])
    padded, weights = exact(np.pad(x, [(0, 0), (0, 0), padding[:2], padding[2:]])), exact(filter)
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, (2, 3))
    windows = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    wanted = np.empty((batches, groups * outputs, *windows.shape[2:4]), object)
    for n, o, row, column in np.ndindex(wanted.shape):
        group = o // outputs
        wanted[n, o, row, column] = (windows[n, group * inputs : (group + 1) * inputs, row, column] * weights[o]).sum()
    options |= draw.some(filter_layout=draw.choice(["oihw", "hwio", "ohwi", "ihwo"]))
    return _convolved(draw, x, _stored(filter, "oihw", options.get("filter_layout", "oihw")), options, wanted)


@oracle("convTranspose2d")
def conv_transpose2d(draw):
    options, padding, strides, dilations = _geometry(draw)
    batches, groups, inputs, outputs = _channels(draw, options)
    taps, sizes = draw.sizes(2), draw.sizes(2, 1, 2)
    spans, extra = _spans(taps, dilations), [draw.randrange(stride) for stride in strides]

    def length(i):
        return (sizes[i] - 1) * strides[i] + spans[i] - padding[2 * i] - padding[2 * i + 1]

    for i in range(2):
        while length(i) < 1:
            sizes[i] += 1
    options |= draw.some(output_padding=extra)
    shape = [length(i) + options.get("output_padding", [0, 0])[i] for i in range(2)]
    if draw.flip():
        shape = options["output_sizes"] = [length(i) + draw.randrange(strides[i]) for i in range(2)]
    x, filter = draw.tensor([batches, groups * inputs, *sizes]), draw.tensor([groups * inputs, outputs, *taps])
    wanted, weights = np.zeros((batches, groups * outputs, *shape), object), exact(filter)
    for (n, c, row, column), value in np.ndenumerate(exact(x)):
        for (o, h, w), weight in np.ndenumerate(weights[c]):
            down = row * strides[0] + h * dilations[0] - padding[0]
            across = column * strides[1] + w * dilations[1] - padding[2]
            if 0 <= down < shape[0] and 0 <= across < shape[1]:
                wanted[n, c // inputs * outputs + o, down, across] += value * weight
    options |= draw.some(filter_layout=draw.choice(["iohw", "hwoi", "ohwi"]))
    return _convolved(draw, x, _stored(filter, "iohw", options.get("filter_layout", "iohw")), options, wanted)


POOLS = {
    "averagePool2d": (lambda values: sum(values) / len(values), Rounded),
    "l2Pool2d": (lambda values: mp.sqrt(to_mpf(sum(x * x for x in values))), Near),
    "maxPool2d": (lambda values: largest(*values), Rounded),
}


@oracle(*POOLS)
def pool(draw):
    options, padding, strides, dilations = _geometry(draw)
    taps = draw.sizes(2)
    spans = _spans(taps, dilations)
    sizes = _fitting(draw, spans, padding)
    if dilations == [1, 1] and draw.flip():
        taps = spans = sizes
    else:
        options["window_dimensions"] = taps
    options |= draw.some(layout=draw.choice(["nchw", "nhwc"]), output_shape_rounding=draw.choice(["floor", "ceil"]))
    steps = [Fraction(sizes[i] - spans[i] + sum(padding[2 * i : 2 * i + 2]), strides[i]) + 1 for i in range(2)]
    shape = list(map(getattr(math, options.get("output_shape_rounding", "floor")), steps))
    if draw.random() < 0.3:
        shape = options["output_sizes"] = list(map(draw.choice([math.floor, math.ceil]), steps))
    x = draw.tensor([*draw.shape(2, 4), *sizes])
    values = x.astype(object) if draw.name == "maxPool2d" else exact(x)
    function, check = POOLS[draw.name]
    wanted = np.empty((*x.shape[:2], *shape), object)
    for n, c, *step in np.ndindex(wanted.shape):
        starts = [step[i] * strides[i] - padding[2 * i] for i in range(2)]
        rows, columns = (range(starts[i], starts[i] + spans[i], dilations[i]) for i in range(2))
        window = [values[n, c, h, w] for h in rows for w in columns if 0 <= h < sizes[0] and 0 <= w < sizes[1]]
        wanted[n, c, *step] = function(window) if window else 0
    x, wanted = (_stored(array, "nchw", options.get("layout", "nchw")) for array in (x, wanted))
    return Example([x], options, [check(wanted, draw.data_type)])


def _interpolated(values, position):
    """Interpolate along the first axis. A sample that falls on a pixel is that pixel, even an infinite one."""
    low, past = divmod(position, 1)
    return values[low] * (1 - past) + values[low + 1] * past if past else values[low]


@oracle("resample2d")
def resample2d(draw):
    x = draw.tensor(draw.shape())
    options = draw.some(mode=draw.choice(["nearest-neighbor", "linear", "linear"]), axes=draw.sample(range(4), 2))
    axes, linear = options.get("axes", [2, 3]), options.get("mode") == "linear"
    options |= draw.some(scales=[draw.choice([1, 1.3, 2, 0.5 if x.shape[axis] > 1 else 3]) for axis in axes])
    if draw.flip():
        options["sizes"] = draw.sizes(2, 1, 4)
    scaled = [math.floor(x.shape[axis] * scale) for axis, scale in zip(axes, options.get("scales", [1, 1]))]
    wanted = exact(x) if linear else x
    for axis, size in zip(axes, options.get("sizes", scaled)):
        values, scale = np.moveaxis(wanted, axis, 0), Fraction(size, x.shape[axis])
        positions = [min(max((i + HALF) / scale - HALF, 0), len(values) - 1) for i in range(size)]
        samples = [_interpolated(values, p) if linear else values[math.ceil(p - HALF)] for p in positions]
        wanted = np.stack(samples, axis)
    if linear and not draw.is_float:
        wanted = np.frompyfunc(round, 1, 1)(wanted)
    return Example([x], options, [Rounded(wanted, draw.data_type) if linear else Same(wanted)])


def _crop_position(start, end, i, count, size):
    return (start + (end - start) * Fraction(i, count - 1) if count > 1 else (start + end) / 2) * (size - 1)


@oracle("cropAndResize")
def crop_and_resize(draw):
    image = draw.tensor([draw.randint(1, 2), *draw.sizes(2, 1, 5), draw.randint(1, 2)])
    count, size = draw.randint(1, 3), draw.sizes(2, 1, 4)
    corners = [draw.choice([0, 1, 0.5, draw.random(), draw.uniform(-0.5, 1.5)]) for _ in range(4 * count)]
    boxes = np.array(corners, draw.choice(["float32", "float16"])).reshape(count, 4)
    owners = draw.numpy.integers(len(image), size=count).astype(draw.choice(["int32", "uint32", "int64"]))
    options = draw.some(method=draw.choice(["bilinear", "nearest"]), extrapolation_value=draw.uniform(-2, 2))
    outside = as_option(options.get("extrapolation_value", 0), draw.data_type)
    wanted, (_, height, width, channels) = np.empty((count, *size, image.shape[3]), object), image.shape
    for box, row, column in np.ndindex(count, *size):
        (top, left, bottom, right), pixels = exact(boxes[box]), exact(image[owners[box]])
        y, x = _crop_position(top, bottom, row, size[0], height), _crop_position(left, right, column, size[1], width)
        if not (0 <= y <= height - 1 and 0 <= x <= width - 1):
            wanted[box, row, column] = [outside] * channels
        elif options.get("method") == "nearest":
            wanted[box, row, column] = pixels[math.floor(y + HALF), math.floor(x + HALF)]
        else:
            wanted[box, row, column] = _interpolated(_interpolated(pixels, y), x)
    return Example([image, boxes, owners, size], options, [Near(wanted, draw.data_type)])
