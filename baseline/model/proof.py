"""The proven bounds of a piece: what every correct backend stays within."""

from dataclasses import dataclass

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.bounds import Tracker
from ..accuracy.expected import expected_output
from ..accuracy.profile import PERMITTED, Arithmetic, Profile
from ..formats.onnx.importing import Layer
from .piece import Piece

# Their WebNN nodes multiply whole numbers in float32, in parts small enough to be exact.
_INTEGER_PRODUCTS = ("MatMulInteger", "ConvInteger")


class _AllInFloat16(Profile):
    """The importer widens some float16 nodes to float32, which an engine that reads the node itself need not do."""

    def arithmetic(self, data_type: str) -> Arithmetic:
        return super().arithmetic("float16")


@dataclass(frozen=True, slots=True)
class Proof:
    expected: dict[str, Expected]
    tolerance: Tolerance


def prove(piece: Piece, as_onnx: bool) -> Proof:
    graph, expected = piece.graph, {}
    tracker = Tracker(chained=len(graph.nodes) > 1)
    for name, array in graph.inputs.items():
        tracker.add_source(name, array)
    current, is_exact = None, False
    for layer, node, finished in piece.steps():
        if layer is not current:
            current, is_exact = layer, _is_exact(layer, tracker, as_onnx)
            tracker.profile = _AllInFloat16() if as_onnx and _is_float16(piece, layer) else PERMITTED
        if is_exact:
            for name, array in zip(node.outputs, tracker.compute(node)[0]):
                tracker.add_source(name, array)
        else:
            tracker.add_node(node)
        for name in node.outputs:
            if name in piece.outputs:
                expected[name] = expected_output(graph, name, tracker, advisory=False)
        for name in finished:
            tracker.forget(name)
    return Proof(expected, tracker.tolerance)


def _is_exact(layer: Layer, tracker: Tracker, as_onnx: bool) -> bool:
    if layer.op_type not in _INTEGER_PRODUCTS or any(tracker.radii.get(name) is not None for name in layer.inputs):
        return False
    convolves = any("filter" in node.operator.traits.factors for node in layer.nodes)  # perhaps through a transform
    return as_onnx or not convolves


def _is_float16(piece: Piece, layer: Layer) -> bool:
    types = {piece.model.values[name].data_type for name in (*layer.inputs, *layer.outputs)}
    return "float16" in types and "float32" not in types
