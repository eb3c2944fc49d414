// WebNN's convolution, pooling and resampling operators, as TensorFlow.js calls.
// The engine's kernels take NHWC images.
import { tf, Unsupported } from "./engine.mjs";
import { castOption } from "./tensors.mjs";

function relayout(x, from, to) {
  return from === to ? x : tf.transpose(x, [...to].map((letter) => from.indexOf(letter)));
}

const explicit = ([top, bottom, left, right]) => [[0, 0], [top, bottom], [left, right], [0, 0]];

/** Return "valid" or "same" if that equals the padding, as real models do. Explicit amounts take other code paths. */
function paddingArgument(padding, sizes, taps, strides, dilations = [1, 1]) {
  if (padding.every((amount) => amount === 0)) return "valid";
  const same = [0, 1].flatMap((i) => {
    const reach = (Math.ceil(sizes[i] / strides[i]) - 1) * strides[i] + (taps[i] - 1) * dilations[i] + 1;
    const total = Math.max(reach - sizes[i], 0);
    return [Math.floor(total / 2), Math.ceil(total / 2)];
  });
  return `${same}` === `${padding}` ? "same" : explicit(padding);
}

/** Convolve each group separately, as the engine has no groups. Both tensors are split along their last axis. */
function byGroup(image, weights, groups, convolve) {
  if (groups === 1) return convolve(image, weights);
  const parts = tf.split(weights, groups, 3);
  return tf.concat(tf.split(image, groups, 3).map((part, i) => convolve(part, parts[i])), 3);
}

function conv2d(x, filter, options = {}) {
  const { padding = [0, 0, 0, 0], strides = [1, 1], dilations = [1, 1], groups = 1, bias } = options;
  const { inputLayout = "nchw", filterLayout = "oihw" } = options;
  const [image, weights] = [relayout(x, inputLayout, "nhwc"), relayout(filter, filterLayout, "hwio")];
  const pad = paddingArgument(padding, image.shape.slice(1), weights.shape, strides, dilations);
  const settings = [strides, pad, "NHWC", dilations];
  const sums =
    groups > 1 && groups === image.shape[3]
      ? tf.depthwiseConv2d(image, tf.reshape(weights, [...weights.shape.slice(0, 2), groups, -1]), ...settings)
      : byGroup(image, weights, groups, (part, partWeights) => tf.conv2d(part, partWeights, ...settings));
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
  const pad = fits ? paddingArgument(padding, sizes, weights.shape, strides) : explicit(padding);
  const convolve = (part, partWeights) => tf.conv2dTranspose(part, partWeights, shape, strides, pad);
  const sums = byGroup(image, weights, groups, convolve);
  return relayout(bias ? tf.add(sums, bias) : sums, "nhwc", inputLayout);
}

const pool = (tfName) => (x, options = {}) => {
  const { padding = [0, 0, 0, 0], strides = [1, 1], dilations = [1, 1], layout = "nchw" } = options;
  if (dilations.some((dilation) => dilation > 1)) throw new Unsupported(`tf.${tfName} takes no dilations`);
  const image = relayout(x, layout, "nhwc");
  const window = options.windowDimensions ?? image.shape.slice(1, 3);
  const round = options.outputShapeRounding === "ceil" ? Math.ceil : Math.floor;
  // Like WebNN, the engine leaves padding out of a window, so more padding emulates a window that overhangs the end.
  const widened = [0, 1].flatMap((i) => {
    const [size, before, after] = [image.shape[i + 1], padding[2 * i], padding[2 * i + 1]];
    const steps = options.outputSizes?.[i] ?? round((size + before + after - window[i]) / strides[i]) + 1;
    const lastStart = (steps - 1) * strides[i] - before;
    if (before >= window[i] || lastStart >= size) {
      throw new Unsupported(`tf.${tfName} does not define a window that lies wholly in padding`);
    }
    return [before, Math.max(after, lastStart + window[i] - size)];
  });
  const pad = paddingArgument(widened, image.shape.slice(1), window, strides);
  return relayout(tf[tfName](image, window, strides, pad), "nhwc", layout);
};

function resample2d(x, { mode = "nearest-neighbor", scales = [1, 1], sizes, axes = [2, 3] } = {}) {
  const size = sizes ?? axes.map((axis, i) => Math.floor(x.shape[axis] * Math.fround(scales[i])));
  const others = ["n", "c"];
  const layout = x.shape.map((_, axis) => "hw"[axes.indexOf(axis)] ?? others.shift()).join("");
  const image = relayout(x, layout, "nhwc");
  const settings = [size, /* alignCorners */ false, /* halfPixelCenters */ true];
  if (mode === "linear") return relayout(tf.image.resizeBilinear(image, ...settings), "nhwc", layout);
  // Midway between two pixels, the engine takes the later and WebNN the earlier. Mirroring the image swaps the two.
  const mirror = (pixels) => tf.reverse(pixels, [1, 2]);
  return relayout(mirror(tf.image.resizeNearestNeighbor(mirror(image), ...settings)), "nhwc", layout);
}

function cropAndResize(image, boxes, boxIndices, cropSize, { method = "bilinear", extrapolationValue = 0 } = {}) {
  return tf.image.cropAndResize(image, boxes, boxIndices, cropSize, method, castOption(image, extrapolationValue));
}

export const IMAGES = {
  conv2d,
  convTranspose2d,
  averagePool2d: pool("avgPool"),
  maxPool2d: pool("maxPool"),
  resample2d,
  cropAndResize,
};
