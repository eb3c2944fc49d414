"""Estimating rounding noise by Monte Carlo arithmetic: the reference is run again with random errors injected."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from ..accuracy.parts import parts
from ..accuracy.profile import FLOAT32, PRECISIONS
from ..core.data_types import Array, convert, data_type_of, type_of
from ..core.evaluate import evaluate_approximately
from ..core.tensor import Tensor
from ..formats.onnx.importing.imported_model import Layer, NodeEvaluator
from ..graph.program import Node
from ..ops.traits import Kind
from .distance import MISROUNDED_SHARE, Arrays, absolute_errors, distance, huge_threshold, one_rounding
from .node_allowance import extra_error, has_coarse_activations
from .reference import run_layers
from .subgraph import Subgraph

NOISE_LIMIT = 16  # an error of more than this many times the rounding noise is reported
_MAX_PERTURBED_RUNS = 4
_MIN_WEIGHT_SCALES = 4096  # only weights that are quantized in blocks have this many scales
_AMPLIFICATION = 8  # of the injected errors, in every perturbed run after the first
_CONCLUSIVE_RATIO = 1000  # two perturbed runs are enough to believe a ratio above this


def noise_ratio(subgraph: Subgraph, want: Arrays, got: Arrays, as_onnx: bool) -> float:
    """Return the worst output's error as a multiple of its rounding noise.

    `as_onnx` says that the backend ran the ONNX nodes themselves, some of which permit more error than in WebNN.
    """

    def ratio(amplitude: float, seed: int) -> float:
        perturbed = _perturbed_outputs(subgraph, _Perturbation(amplitude, seed, as_onnx))
        return amplitude * max(_output_ratio(array, got[name], perturbed[name]) for name, array in want.items())

    if all(np.array_equal(array, got[name]) for name, array in want.items()):
        return 0.0
    least = ratio(1, 0)
    # A few large elements may make up the error, and one perturbed run may spare them by chance. Or rounding may have
    # tipped a comparison, which larger injected errors would most likely tip too.
    for seed in range(1, _MAX_PERTURBED_RUNS):
        if least <= NOISE_LIMIT or (seed > 1 and least > _CONCLUSIVE_RATIO):
            break
        least = min(least, ratio(_AMPLIFICATION, seed))
    return least


def is_like_activation_rounding(subgraph: Subgraph, want: Arrays, got: Arrays) -> bool:
    """Return whether a lone product that may round its input is off by about as much as that input, in relative terms.

    Its error is then far below the limit on noise, which need not be measured.
    """
    layer = subgraph.layers[0]
    product = next((node for node in layer.nodes if has_coarse_activations(layer, node)), None)
    if len(subgraph.layers) > 1 or product is None or (left := product["a"]) not in subgraph.inputs:
        return False
    rounding = extra_error(subgraph.model, layer, subgraph.inputs)[left]
    size, name = distance(subgraph.inputs[left]).rms[0], layer.outputs[0]
    error = distance(want[name], got[name]).ratio_to(distance(want[name]).at_least(one_rounding(want[name])))
    return bool(size > 0 and error <= distance(rounding).rms[0] / size)


def _output_ratio(want: Array, got: Array, perturbed: Array) -> float:
    noise = distance(want, perturbed)
    if noise.largest == math.inf:  # rounding alone can turn these elements into NaN, so they say nothing
        is_unstable = absolute_errors(want, perturbed) == math.inf
        got, noise = np.where(is_unstable, want, got), distance(want, np.where(is_unstable, want, perturbed))
    return distance(want, got).ratio_to(noise.at_least(one_rounding(want)))


def _perturbed_outputs(subgraph: Subgraph, perturbation: "_Perturbation") -> dict[str, Array]:
    def evaluator_of(layer: Layer, live: Arrays) -> NodeEvaluator:
        extra = extra_error(subgraph.model, layer, live) if perturbation.as_onnx else {}
        return partial(perturbation.evaluate, extra=extra)

    return run_layers(subgraph, evaluator_of)


class _Perturbation:
    """Injects a random error of about `amplitude` roundings before and after each node, and more for long sums."""

    def __init__(self, amplitude: float, seed: int, as_onnx: bool) -> None:
        self.as_onnx = as_onnx
        self._amplitude, self._random = amplitude, np.random.default_rng(seed)

    def evaluate(self, node: Node, live: Mapping[str, Tensor], extra: Arrays) -> list[Array]:
        """Return a node's perturbed outputs. `extra` holds further absolute errors, as `extra_error` gives them."""
        if node.name == "matmul" and (left := node["a"]) in extra:
            live = {node["b"]: live[node["b"]], left: Tensor.of(self._shifted(live[left].data, extra[left]))}
        outputs = zip(node.outputs, self._rounded_outputs(node, live))
        return [self._shifted(array, extra[name]) if name in extra else array for name, array in outputs]

    def _rounded_outputs(self, node: Node, live: Mapping[str, Tensor]) -> list[Array]:
        defined, traits = node.define(live, "clamp"), node.operator.traits
        # The product that reads dequantized weights perturbs its other operand, which does as much at far less cost.
        is_weight = traits.dequantizes and math.prod(live[node["scale"]].shape) >= _MIN_WEIGHT_SCALES
        if traits.kind is Kind.MOVEMENT or is_weight:
            return [evaluate_approximately(output) for output in defined]
        primary = live[node.primary_input]
        terms = primary.shape[node["axis"]] if traits.reduces_axis else defined[0].terms
        # A sum's error grows as the root of its length, and blocked sums stay well below a plain loop's.
        sum_error = FLOAT32.epsilon * math.sqrt(terms) / 4
        if node.arguments.get("mode") == "linear":  # float32 sample positions err in proportion to the image's size
            sum_error = FLOAT32.epsilon * max(primary.shape[axis] for axis in node.resolved(live)["axes"]) / 4
        operands = {name: live[name] for _, name in node.operands()}
        operands[node.primary_input] = Tensor.of(self._scaled(primary.data, sum_error))
        outputs = [evaluate_approximately(output) for output in node.define(operands, "clamp")]
        if traits.quantizes:
            return [self._misrounded(outputs[0])]
        return [self._scaled(array, sum_error) for array in outputs]

    def _uniform(self, shape: tuple[int, ...]) -> Array:
        return np.asarray(np.float32(self._amplitude) * (2 * self._random.random(shape, np.float32) - 1))

    def _shifted(self, array: Array, error: Array) -> Array:
        with np.errstate(all="ignore"):
            return convert(
                array + np.where(np.isinf(error), 0, error) * self._uniform(array.shape), data_type_of(array)
            )

    def _scaled(self, array: Array, sum_error: float) -> Array:
        """Return floats with a random relative error. Integer values stay: they are masks, indices and counts."""
        record = type_of(array)
        if not record.is_arithmetic_float:
            return array
        relative = np.float32(max(PRECISIONS[record.name].epsilon, sum_error))
        result = np.empty(array.shape, array.dtype)
        with np.errstate(all="ignore"):
            for part in parts(array.shape):
                values = np.asarray(array[part], np.float32)
                is_exact = values == np.rint(values)
                if record.bits < 32:  # from 1 / epsilon on, such as 1024 in float16, it has only integers
                    is_exact &= (np.abs(values) < 1 / record.format.epsilon) | (values <= -huge_threshold(array))
                is_exact |= np.isinf(values)
                result[part] = np.where(is_exact, values, values + values * (relative * self._uniform(values.shape)))
        return result

    def _misrounded(self, quantized: Array) -> Array:
        """Return quantized values of which a few have moved by one step."""
        if quantized.size == 1:  # a zero point
            return quantized
        result = np.array(quantized, order="C")
        count = math.ceil(quantized.size * MISROUNDED_SHARE * self._amplitude)
        indices = self._random.integers(quantized.size, size=count)
        record, chosen = type_of(quantized), result.flat[indices].astype(np.float64)
        step = record.format.spacing(chosen) if record.is_float else 1
        moved = chosen + step * self._random.choice([-1, 1], count)
        result.flat[indices] = np.clip(moved, *record.range).astype(quantized.dtype)
        return result
