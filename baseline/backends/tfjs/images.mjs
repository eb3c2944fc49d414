// Convolution, pooling and resampling. The engine's kernels take NHWC images.
import { tf, Unsupported } from "./engine.mjs";
import { optionFor } from "./tensors.mjs";

function relayout(x, from, to) {
  return from === to ? x : tf.transpose(x, [...to].map((letter) => from.indexOf(letter)));
}

const explicit = ([top, bottom, left, right]) => [[0, 0], [top, bottom], [left, right], [0, 0]];

/** Padding by its name where it has one, as in real models: the kernels take other paths for numbers. */
function named(padding, sizes, taps, strides, dilations = [1, 1]) {
  if (padding.every((amount) => amount === 0)) return "valid";
  const same = [0, 1].flatMap((i) => {
    const reach = (Math.ceil(sizes[i] / strides[i]) - 1) * strides[i] + (taps[i] - 1) * dilations[i] + 1;
    const total = Math.max(reach - sizes[i], 0);
    return [Math.floor(total / 2), Math.ceil(total / 2)];
  });
  return `${same}` === `${padding}` ? "same" : explicit(padding);
}

/** The engine has no groups: each is a convolution of its own. Both tensors hold the groups on their last axis. */
function byGroup(image, weights, groups, convolve) {
  if (groups === 1) return convolve(image, weights);
  const parts = tf.split(weights, groups, 3);
  return tf.concat(tf.split(image, groups, 3).map((part, i) => convolve(part, parts[i])), 3);
}

function conv2d(x, filter, options = {}) {
  const { padding = [0, 0, 0, 0], strides = [1, 1], dilations = [1, 1], groups = 1, bias } = options;
  const { inputLayout = "nchw", filterLayout = "oihw" } = options;
  const [image, weights] = [relayout(x, inputLayout, "nhwc"), relayout(filter, filterLayout, "hwio")];
  const how = [strides, named(padding, image.shape.slice(1), weights.shape, strides, dilations), "NHWC", dilations];
  const sums =
    groups > 1 && groups === image.shape[3]
      ? tf.depthwiseConv2d(image, tf.reshape(weights, [...weights.shape.slice(0, 2), groups, -1]), ...how)
      : byGroup(image, weights, groups, (part, partWeights) => tf.conv2d(part, partWeights, ...how));
  return relayout(bias ? tf.add(sums, bias) : sums, "nhwc", inputLayout);
}

function convTranspose2d(x, filter, options = {}) {
  const { padding = [0, 0, 0, 0], strides = [1, 1], dilations = [1, 1], groups = 1, bias } = options;
  const { outputPadding = [0, 0], outputSizes, inputLayout = "nchw", filterLayout = "iohw" } = options;
  if (dilations.some((dilation) => dilation > 1)) throw new Unsupported("tf.conv2dTranspose takes no dilations");
  const [image, weights] = [relayout(x, inputLayout, "nhwc"), relayout(filter, filterLayout, "hwoi")];
  const covered = (i) => (image.shape[i + 1] - 1) * strides[i] + weights.shape[i] - padding[2 * i] - padding[2 * i + 1];
  const sizes = outputSizes ?? [0, 1].map((i) => covered(i) + outputPadding[i]);
  const shape = [image.shape[0], ...sizes, weights.shape[2]];
  const fits = sizes.every((size, i) => Math.ceil(size / strides[i]) === image.shape[i + 1]);
  const pad = fits ? named(padding, sizes, weights.shape, strides) : explicit(padding);
  const convolve = (part, partWeights) => tf.conv2dTranspose(part, partWeights, shape, strides, pad);
  const sums = byGroup(image, weights, groups, convolve);
  return relayout(bias ? tf.add(sums, bias) : sums, "nhwc", inputLayout);
}

const pool = (own) => (x, options = {}) => {
  const { padding = [0, 0, 0, 0], strides = [1, 1], dilations = [1, 1], layout = "nchw" } = options;
  if (dilations.some((dilation) => dilation > 1)) throw new Unsupported(`tf.${own} takes no dilations`);
  const image = relayout(x, layout, "nhwc");
  const window = options.windowDimensions ?? image.shape.slice(1, 3);
  const round = options.outputShapeRounding === "ceil" ? Math.ceil : Math.floor;
  // Padding takes no part in the engine's windows either, so an overhanging window is one with more padding.
  const widened = [0, 1].flatMap((i) => {
    const [size, before, after] = [image.shape[i + 1], padding[2 * i], padding[2 * i + 1]];
    const steps = options.outputSizes?.[i] ?? round((size + before + after - window[i]) / strides[i]) + 1;
    const lastStart = (steps - 1) * strides[i] - before;
    if (before >= window[i] || lastStart >= size) {
      throw new Unsupported(`tf.${own} does not define a window that lies wholly in padding`);
    }
    return [before, Math.max(after, lastStart + window[i] - size)];
  });
  const pad = named(widened, image.shape.slice(1), window, strides);
  return relayout(tf[own](image, window, strides, pad), "nhwc", layout);
};

function resample2d(x, { mode = "nearest-neighbor", scales = [1, 1], sizes, axes = [2, 3] } = {}) {
  const size = sizes ?? axes.map((axis, i) => Math.floor(x.shape[axis] * Math.fround(scales[i])));
  const others = ["n", "c"];
  const layout = x.shape.map((_, axis) => "hw"[axes.indexOf(axis)] ?? others.shift()).join("");
  const image = relayout(x, layout, "nhwc");
  const how = [size, /* alignCorners */ false, /* halfPixelCenters */ true];
  if (mode === "linear") return relayout(tf.image.resizeBilinear(image, ...how), "nhwc", layout);
  // Midway between two pixels the engine takes the later and WebNN the earlier: the same rule in a mirror.
  const mirror = (pixels) => tf.reverse(pixels, [1, 2]);
  return relayout(mirror(tf.image.resizeNearestNeighbor(mirror(image), ...how)), "nhwc", layout);
}

function cropAndResize(image, boxes, boxIndices, cropSize, { method = "bilinear", extrapolationValue = 0 } = {}) {
  return tf.image.cropAndResize(image, boxes, boxIndices, cropSize, method, optionFor(image, extrapolationValue));
}

export const IMAGES = {
  conv2d,
  convTranspose2d,
  averagePool2d: pool("avgPool"),
  maxPool2d: pool("maxPool"),
  resample2d,
  cropAndResize,
};
