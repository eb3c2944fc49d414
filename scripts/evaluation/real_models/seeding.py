"""Faults placed in a model's layers and fusions, and an ONNX Runtime that has them."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import onnx

from baseline.backends.onnx_runtime.engine import open_session
from baseline.backends.protocol import Reply, outputs_reply
from baseline.core.data_types import Array
from baseline.formats.onnx.importing import ImportedModel, Layer
from baseline.graph.model import CaseGraph

from . import mistakes as m

# Operators that feed one another, with * on the one that goes wrong. A chain goes wrong only when it can be fused.
KINDS = {
    "*Conv": (m.LAST_TERM, m.NO_BIAS, m.HALF_WEIGHTS, m.FLIPPED, m.SHIFTED, m.STALE_TAIL, m.ONE_ELEMENT),
    "*MatMul": (m.LAST_TERM, m.HALF_INPUT, m.ONE_ELEMENT),
    "*Gemm": (m.LAST_TERM, m.NO_BIAS),
    "*BatchNormalization": (m.EPSILON, m.NO_MEAN),
    "*Relu": (m.LEAKY,),
    "*MaxPool": (m.SHIFTED, m.STALE_TAIL),
    "*AveragePool": (m.COUNTS_PADDING,),
    "*GlobalAveragePool": (m.BY_ONE_LESS,),
    "*ReduceMean": (m.BY_ONE_LESS,),
    "*Add": (m.LOST_TAIL, m.HALF_INPUT),
    "*Sum": (m.LOST_TAIL,),
    "*Concat": (m.STALE_TAIL,),
    "*Transpose": (m.STALE_TAIL,),
    "*Softmax": (m.BASE_TWO,),
    "*Erf": (m.CRUDE_ERF,),
    "*Sqrt": (m.HALF_INPUT,),
    "*Conv Relu": (m.LAST_TERM, m.TWO_BIASES, m.HALF_INPUT),
    "Conv *Relu": (m.NO_ACTIVATION,),
    "*Conv BatchNormalization": (m.LAST_TERM,),
    "Conv *BatchNormalization": (m.EPSILON, m.NO_MEAN),
    "Conv BatchNormalization *Relu": (m.NO_ACTIVATION,),
    "*Conv Add": (m.LAST_TERM,),
    "Conv Add *Relu": (m.LEAKY,),
    "Add *Relu": (m.NO_ACTIVATION,),
    "*Conv QuantizeLinear": (m.SHIFTED, m.NO_BIAS, m.LAST_TERM),
    "Reshape *Transpose Reshape": (m.STALE_TAIL,),
    "*MatMul Add": (m.LAST_TERM, m.HALF_WEIGHTS),
    "Transpose *MatMul": (m.STALE_TAIL,),
    "*Add Softmax": (m.NO_ADDEND,),
    "Div *Erf Add": (m.CRUDE_ERF,),
    "ReduceMean *Add Sqrt": (m.LARGER_EPSILON,),
}


@dataclass(frozen=True, slots=True)
class Fault:
    layers: tuple[Layer, ...]
    edited: Layer
    mistake: m.Mistake

    def __str__(self) -> str:
        return f"{' + '.join(layer.op_type for layer in self.layers)} at {self.edited.name}: {self.mistake.name}"


def draw_faults(model: ImportedModel, runs: int, each: int, seed: str) -> list[list[Fault]]:
    """The kinds that suit the model take turns, each at a random place. No two faults of a run share a layer."""
    chance = random.Random(seed)
    places = [found for kind, some in KINDS.items() for one in some if (found := list(_places(model, kind, one)))]
    chance.shuffle(places)
    turns, drawn = itertools.cycle(places), []
    for _ in range(runs):
        faults: list[Fault] = []
        for candidates in itertools.islice(turns, 10 * each):
            taken = {layer for fault in faults for layer in fault.layers}
            if free := [fault for fault in candidates if taken.isdisjoint(fault.layers)]:
                faults.append(chance.choice(free))
            if len(faults) == each:
                break
        drawn.append(faults)
    return drawn


def _places(model: ImportedModel, kind: str, mistake: m.Mistake) -> Iterator[Fault]:
    readings = Counter(name for layer in model.layers for name in layer.inputs)
    reader = {name: layer for layer in model.layers for name in layer.inputs if readings[name] == 1}
    words = kind.split()
    for first in model.layers:
        chain = [first]
        while len(chain) < len(words) and chain[-1].outputs[0] in reader:
            chain.append(reader[chain[-1].outputs[0]])
        if [layer.op_type for layer in chain] == [word.lstrip("*") for word in words]:
            edited = next(layer for layer, word in zip(chain, words) if word.startswith("*"))
            if mistake.suits(m.Edit(onnx.GraphProto(), edited.proto, model.values)):
                yield Fault(tuple(chain), edited, mistake)


class FaultyRuntime:
    """In this process, as `baseline.model.engine.Engine`. The engine's own optimizer stays on."""

    timeout = math.inf

    def __init__(self, model: ImportedModel, faults: Sequence[Fault]) -> None:
        self._values, self._faults = model.values, faults

    def reads_onnx(self) -> bool:
        return True

    def run(self, graph: CaseGraph, timeout: float | None = None) -> Reply:
        raise NotImplementedError

    def run_onnx(
        self, model: bytes, inputs: Mapping[str, Array], output_elements: int = 0, timeout: float | None = None
    ) -> Reply:
        loaded = onnx.load_model_from_string(model)
        graph, outputs = loaded.graph, [value.name for value in loaded.graph.output]
        present = {node.output[0] for node in graph.node}
        for fault in self._faults:
            names = [layer.outputs[0] for layer in fault.layers]
            if present.issuperset(names) and set(outputs).isdisjoint(names[:-1]):
                node = next(node for node in graph.node if node.output[0] == fault.edited.outputs[0])
                fault.mistake.make(m.Edit(graph, node, self._values))
        session = open_session(loaded.SerializeToString(), "CPUExecutionProvider", "ORT_ENABLE_ALL", 1)
        feeds = {name: array.astype(self._values[name].dtype) for name, array in inputs.items()}
        results = (x.astype("uint8") if x.dtype == bool else x for x in session.run(outputs, feeds))
        return outputs_reply(dict(zip(outputs, results)))
