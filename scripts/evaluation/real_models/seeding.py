"""Seeding faults into the layers of a model, and running the model with them in ONNX Runtime."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import onnx

from baseline.backends.onnx_runtime.engine import open_session
from baseline.backends.protocol import Reply, outputs_reply, reply_of, run_until_failure
from baseline.core.data_types import Array
from baseline.formats.onnx.importing import ImportedModel, Layer
from baseline.graph.model import CaseGraph
from baseline.support.chunks import Chunks

from . import mutations as m

# Each pattern is a chain of ONNX operators that feed one another. Its mutations apply to the operator marked with *.
# A chain of several operators stands for a faulty fusion.
PATTERNS = {
    "*Conv": (
        m.LOST_TERM,
        m.NO_BIAS,
        m.FLOAT16_WEIGHTS,
        m.FLIPPED_FILTER,
        m.SHIFTED_PADDING,
        m.REPEATED_COLUMN,
        m.ONE_ELEMENT,
    ),
    "*MatMul": (m.LOST_TERM, m.FLOAT16_INPUT, m.ONE_ELEMENT),
    "*Gemm": (m.LOST_TERM, m.NO_BIAS),
    "*BatchNormalization": (m.WRONG_EPSILON, m.NO_MEAN),
    "*Relu": (m.LEAKY,),
    "*MaxPool": (m.SHIFTED_PADDING, m.REPEATED_COLUMN),
    "*AveragePool": (m.COUNTS_PADDING,),
    "*GlobalAveragePool": (m.DIVIDES_BY_N_MINUS_1,),
    "*ReduceMean": (m.DIVIDES_BY_N_MINUS_1,),
    "*Add": (m.LOST_COLUMN, m.FLOAT16_INPUT),
    "*Sum": (m.LOST_COLUMN,),
    "*Concat": (m.REPEATED_COLUMN,),
    "*Transpose": (m.REPEATED_COLUMN,),
    "*Softmax": (m.BASE_TWO,),
    "*Erf": (m.ERF_BY_TANH,),
    "*Sqrt": (m.FLOAT16_INPUT,),
    "*Conv Relu": (m.LOST_TERM, m.TWO_BIASES, m.FLOAT16_INPUT),
    "Conv *Relu": (m.NO_ACTIVATION,),
    "*Conv BatchNormalization": (m.LOST_TERM,),
    "Conv *BatchNormalization": (m.WRONG_EPSILON, m.NO_MEAN),
    "Conv BatchNormalization *Relu": (m.NO_ACTIVATION,),
    "*Conv Add": (m.LOST_TERM,),
    "Conv Add *Relu": (m.LEAKY,),
    "Add *Relu": (m.NO_ACTIVATION,),
    "*Conv QuantizeLinear": (m.SHIFTED_PADDING, m.NO_BIAS, m.LOST_TERM),
    "Reshape *Transpose Reshape": (m.REPEATED_COLUMN,),
    "*MatMul Add": (m.LOST_TERM, m.FLOAT16_WEIGHTS),
    "Transpose *MatMul": (m.REPEATED_COLUMN,),
    "*Add Softmax": (m.NO_ADDEND,),
    "Div *Erf Add": (m.ERF_BY_TANH,),
    "ReduceMean *Add Sqrt": (m.LARGER_EPSILON,),
    # Language models
    "*MatMulNBits": (m.LOST_ACTIVATION, m.SHIFTED_SCALES, m.ONE_ELEMENT),
    "*MatMulBnb4": (m.LOST_ACTIVATION, m.SHIFTED_SCALES),
    "*GroupQueryAttention": (m.INTERLEAVED, m.SHORT_WINDOW, m.WRONG_SCALE, m.SHIFTED_KEYS),
    "*Attention": (m.CAUSAL, m.WRONG_SCALE),
    "*SkipLayerNormalization": (m.NO_SKIP, m.WRONG_EPSILON),
    "*SkipSimplifiedLayerNormalization": (m.NO_SKIP, m.WRONG_EPSILON),
    "*BiasGelu": (m.NO_SECOND_INPUT,),
    "*Sigmoid Mul": (m.SLIGHTLY_STEEPER,),
    # Speech
    "*ConvTranspose": (m.NO_BIAS, m.REPEATED_COLUMN),
    "*LSTM": (m.NO_GATE_BIAS,),
    "*LeakyRelu": (m.NO_SLOPE,),
    "*CumSum": (m.EXCLUSIVE,),
    "*Tanh": (m.SLIGHTLY_STEEPER,),
    "*Sin": (m.FLOAT16_INPUT,),
    "*Atan": (m.SLIGHTLY_STEEPER,),
    # Detectors
    "*QLinearConv": (m.INPUT_SCALE, m.SHIFTED_PADDING),
    "*QLinearSigmoid": (m.INPUT_SCALE,),
    "*QLinearMul": (m.INPUT_SCALE,),
    "*QLinearAdd": (m.INPUT_SCALE,),
    "*NonMaxSuppression": (m.CORNERS,),
    "*TopK": (m.SMALLEST,),
    "*GridSample": (m.ALIGNED_CORNERS,),
}


@dataclass(frozen=True, slots=True)
class ModelFault:
    """A seeded fault in a model: a mutation of one layer.

    If `layers` is a chain of several layers, the fault imitates a wrong fusion. It then acts only when the whole chain
    runs and none of the chain's intermediate tensors is an output.
    """

    layers: tuple[Layer, ...]  # the layers that `baseline model` should name
    edited: Layer  # the one that is mutated
    mutation: m.Mutation

    def __str__(self) -> str:
        chain = " + ".join(layer.op_type for layer in self.layers)
        return f"{chain} at {self.edited.name}: {self.mutation.description}"


def draw_faults(model: ImportedModel, runs: int, per_run: int, seed: str) -> list[list[ModelFault]]:
    """Return `runs` lists of up to `per_run` faults, at random places in the model.

    The mutations that apply to the model are used in rotation. No two faults of one list share a layer.
    """
    rng = random.Random(seed)
    placements = [
        candidates
        for pattern, mutations in PATTERNS.items()
        for mutation in mutations
        if (candidates := list(_placements(model, pattern, mutation)))
    ]
    rng.shuffle(placements)
    turns, drawn = itertools.cycle(placements), []
    for _ in range(runs):
        faults: list[ModelFault] = []
        for candidates in itertools.islice(turns, 10 * per_run):
            taken = {layer for fault in faults for layer in fault.layers}
            if free := [fault for fault in candidates if taken.isdisjoint(fault.layers)]:
                faults.append(rng.choice(free))
            if len(faults) == per_run:
                break
        drawn.append(faults)
    return drawn


def _placements(model: ImportedModel, pattern: str, mutation: m.Mutation) -> Iterator[ModelFault]:
    """Yield a fault for each chain of layers that matches the pattern and meets the mutation's trigger."""
    consumer_counts = Counter(name for layer in model.layers for name in layer.inputs)
    sole_consumer = {name: layer for layer in model.layers for name in layer.inputs if consumer_counts[name] == 1}
    words = pattern.split()
    for first in (layer for layer in model.layers if layer.outputs):
        chain = [first]
        while len(chain) < len(words) and chain[-1].outputs[0] in sole_consumer:
            chain.append(sole_consumer[chain[-1].outputs[0]])
        if [layer.op_type for layer in chain] == [word.lstrip("*") for word in words]:
            edited = next(layer for layer, word in zip(chain, words) if word.startswith("*"))
            if mutation.trigger(m.NodeEditor(onnx.GraphProto(), edited.proto, model.values)):
                yield ModelFault(tuple(chain), edited, mutation)


class FaultyRuntime:
    """An ONNX Runtime that mutates each model before it loads it, with graph optimizations on.

    It implements the engine interface of `baseline.model`, in this process.
    """

    timeout = math.inf

    def __init__(self, model: ImportedModel, faults: Sequence[ModelFault]) -> None:
        self._values, self._faults = model.values, faults
        self.engine = {"name": "ONNX Runtime"}

    def reads_onnx(self) -> bool:
        """Return True, so that layers are sent as ONNX models."""
        return True

    def run_all(
        self, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]] = (), timeout: float | None = None
    ) -> list[Reply]:
        """Raise NotImplementedError, since this engine runs only ONNX models."""
        raise NotImplementedError

    def run_onnx_all(
        self, model: Chunks, runs: Sequence[Mapping[str, Array]], output_elements: int = 0, timeout: float | None = None
    ) -> list[Reply]:
        """Mutate the serialized model, load it once, and return a reply for each set of inputs in `runs`."""
        loaded = onnx.load_model_from_string(b"".join(model))
        graph, outputs = loaded.graph, [value.name for value in loaded.graph.output]
        present = {name for node in graph.node for name in node.output}
        for fault in self._faults:
            names = [layer.outputs[0] for layer in fault.layers]
            if present.issuperset(names) and set(outputs).isdisjoint(names[:-1]):
                node = next(node for node in graph.node if fault.edited.outputs[0] in node.output)
                fault.mutation.apply(m.NodeEditor(graph, node, self._values))
        session = cache(lambda: open_session(loaded.SerializeToString(), "CPUExecutionProvider", "ORT_ENABLE_ALL", 1))

        def outputs_of(inputs: Mapping[str, Array]) -> Reply:
            feeds = {name: array.astype(self._values[name].dtype) for name, array in inputs.items()}
            results = (x.astype("uint8") if x.dtype == bool else x for x in session().run(outputs, feeds))
            return outputs_reply(dict(zip(outputs, results)))

        def run(inputs: Mapping[str, Array]) -> Reply:  # a mutation has fixed sizes, so a run with others is an error
            return reply_of(lambda: outputs_of(inputs))

        return run_until_failure(run(runs[0]), run, runs[1:])
