"""Which layers feed which, and the stretches of a model that an engine may fuse."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..formats.onnx.importing import ImportedModel, Layer

Layers = Sequence[Layer]

WINDOW = 32  # layers; windows overlap by half, so any 17 in a row lie within one
_LONGEST_CHAIN = 6


def is_product(layer: Layer) -> bool:
    return any(node.operator.traits.factors for node in layer.nodes)


class Wiring:
    def __init__(self, model: ImportedModel) -> None:
        self._producers = {name: layer for layer in model.layers for name in layer.outputs}
        self._results = {name for info in model.model.graph.output if (name := info.name) in self._producers}
        self._readers: defaultdict[str, list[Layer]] = defaultdict(list)
        for layer in model.layers:
            for name in layer.inputs:
                self._readers[name].append(layer)
        # A feeder dequantizes, or works on weights alone. Engines merge it into each reader, wherever it is listed.
        self._feeders: set[Layer] = set()
        fixed: set[str] = set()
        for layer in model.layers:
            on_weights = fixed.issuperset(model.inputs_of([layer]))
            fixed.update(layer.outputs if on_weights else ())
            if (on_weights or layer.op_type == "DequantizeLinear") and self._results.isdisjoint(layer.outputs):
                self._feeders.add(layer)
        self._main = [layer for layer in model.layers if layer not in self._feeders]
        self._positions = {layer: position for position, layer in enumerate(model.layers)}
        self.order = self._fed(self._main)

    def outputs_of(self, layers: Layers) -> list[str]:
        """What the rest of the model reads of them. All else stays hidden, so that the engine may fuse it away."""
        inside = set(layers)

        def is_exposed(layer: Layer, name: str) -> bool:
            read_inside = [reader in inside for reader in self._readers[name]]
            if layer in self._feeders:
                return not any(read_inside)
            return name in self._results or not all(read_inside) or (len(layers) == 1 and not read_inside)

        return [name for layer in layers for name in layer.outputs if is_exposed(layer, name)]

    def stretches(self) -> list[Layers]:
        """First those with one product, where bounds are tight, and then longer windows."""
        main, found = self._main, []
        cuts = [-1, *(i for i, layer in enumerate(main) if is_product(layer)), len(main)]
        for before, at, after in zip(cuts, cuts[1:], cuts[2:]):
            between, onward = main[before + 1 : after], self._onward(main[at])
            # Another product may be listed before this one's readers. And a doubtful step before it blunts its bound.
            if not set(onward) <= set(between) or any(x.op_type == "QuantizeLinear" for x in main[before + 1 : at]):
                found.append(onward)
            found.append(between)
        found += [main[start : start + WINDOW] for start in range(0, max(1, len(main) - WINDOW // 2), WINDOW // 2)]
        return list(map(self._fed, found))

    def _onward(self, product: Layer) -> list[Layer]:
        """With the chain of layers that are each the only reader of the one before."""
        chain = [product]
        while len(chain) < _LONGEST_CHAIN:
            readers = {reader for name in chain[-1].outputs for reader in self._readers[name]}
            if len(readers) != 1 or is_product(reader := readers.pop()) or reader in self._feeders:
                break
            chain.append(reader)
        return chain

    def _fed(self, layers: Iterable[Layer]) -> list[Layer]:
        """With each feeder just before its first reader, so that dequantized weights are never all held at once."""
        placed: dict[Layer, None] = {}
        for layer in layers:
            placed |= dict.fromkeys([*sorted(self._feeders_of(layer, placed), key=self._positions.__getitem__), layer])
        return list(placed)

    def _feeders_of(self, reader: Layer, placed: Collection[Layer]) -> Iterator[Layer]:
        waiting, seen = [reader], set()
        while waiting:
            for name in waiting.pop().inputs:
                layer = self._producers.get(name)
                if layer and layer in self._feeders and layer not in placed and layer not in seen:
                    seen.add(layer)
                    waiting.append(layer)
                    yield layer
