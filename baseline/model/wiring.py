"""Which layers feed which, and the groups of layers that an engine may fuse."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from ..formats.onnx.importing import ImportedModel, Layer

Layers = Sequence[Layer]

WINDOW = 32  # layers; windows overlap by half, so any 17 in a row lie within one
_LONGEST_CHAIN = 6


def is_product(layer: Layer) -> bool:
    """Return whether a layer is a convolution or a matrix product."""
    return any(node.operator.traits.factors for node in layer.nodes)


class Wiring:
    """The connections between a model's layers. `order` lists all the layers in an order in which they can run."""

    def __init__(self, model: ImportedModel) -> None:
        self._values = model.values
        self._producers = {name: layer for layer in model.layers for name in layer.outputs}
        self._results = {name for info in model.model.graph.output if (name := info.name) in self._producers}
        self._readers: defaultdict[str, list[Layer]] = defaultdict(list)
        for layer in model.layers:
            for name in layer.inputs:
                self._readers[name].append(layer)
        # Engines merge a layer that dequantizes, or reads only weights, into each reader, wherever the file lists it.
        self._merged: set[Layer] = set()
        from_weights: set[str] = set()
        for layer in model.layers:
            if layer.refusal:
                continue
            if reads_only_weights := from_weights.issuperset(model.inputs_of([layer])):
                from_weights.update(layer.outputs)
            if (reads_only_weights or layer.op_type == "DequantizeLinear") and self._results.isdisjoint(layer.outputs):
                self._merged.add(layer)
        self._main = [layer for layer in model.layers if layer not in self._merged]
        self._positions = {layer: position for position, layer in enumerate(model.layers)}
        self.order = self._with_merged(self._main)

    def outputs_of(self, layers: Layers) -> list[str]:
        """Return the tensors of `layers` that the rest of the model reads. The engine may fuse all others away."""
        inside = set(layers)

        def is_exposed(layer: Layer, name: str) -> bool:
            read_inside = [reader in inside for reader in self._readers[name]]
            if layer in self._merged:
                return not any(read_inside)
            return name in self._results or not all(read_inside) or (len(layers) == 1 and not read_inside)

        return [name for layer in layers for name in layer.outputs if is_exposed(layer, name)]

    def first_of(self, layers: Collection[Layer]) -> set[Layer]:
        """Return those of `layers` that read no output of the others."""
        return {layer for layer in layers if not any(self._producers.get(name) in layers for name in layer.inputs)}

    def fusable_groups(self, boundaries: Collection[Layer] = ()) -> list[Layers]:
        """Return the groups of layers to run together: first those with one product, whose bounds are tight.

        Overlapping windows follow. A group is also run in sections, each of which starts at one of `boundaries`.
        """
        main, groups = self._main, []
        products = [-1, *(i for i, layer in enumerate(main) if is_product(layer)), len(main)]
        for before, at, after in zip(products, products[1:], products[2:]):
            between, chain = main[before + 1 : after], self._chain_from(main[at])
            # Another product may be listed before this one's readers. And a quantization before it loosens its bound.
            if not set(chain) <= set(between) or any(x.op_type == "QuantizeLinear" for x in main[before + 1 : at]):
                groups.append(chain)
            groups.append(between)
        windows = self._windows()
        sections = [section for group in groups or windows for section in _sections(group, boundaries)]
        return list(map(self._with_merged, [*groups, *sections, *windows]))

    def _windows(self) -> list[list[Layer]]:
        """Return overlapping windows of layers. One is left out if it only repeats what earlier ones have covered."""
        main, windows, covered = self._main, [], set[tuple[object, ...]]()
        forms = list(map(self._form, main))
        for start in range(0, max(1, len(main) - WINDOW // 2), WINDOW // 2):
            runs = {tuple(forms[i : i + WINDOW // 2 + 1]) for i in range(start, start + WINDOW // 2)}
            if not runs <= covered:
                windows.append(main[start : start + WINDOW])
                covered |= runs
        return windows

    def _form(self, layer: Layer) -> object:
        """Return what decides how an engine fuses a layer: its operator, attributes, and the kinds of its inputs."""
        inputs = []
        for value in (self._values[name] for name in layer.inputs):
            producer = self._producers.get(value.name)
            distance = min(self._positions[layer] - self._positions[producer], WINDOW) if producer else 0
            scalar = value.data.tobytes() if value.data is not None and value.size == 1 else value.data is None
            inputs.append((value.dtype, value.shape, scalar, distance, len(self._readers[value.name]) > 1))
        return layer.op_type, *(attribute.SerializeToString() for attribute in layer.proto.attribute), *inputs

    def _chain_from(self, product: Layer) -> list[Layer]:
        """Return a product and the layers after it that are each the only reader of the one before."""
        chain = [product]
        while len(chain) < _LONGEST_CHAIN:
            readers = {reader for name in chain[-1].outputs for reader in self._readers[name]}
            if len(readers) != 1 or is_product(reader := readers.pop()) or reader in self._merged:
                break
            chain.append(reader)
        return chain

    def _with_merged(self, layers: Iterable[Layer]) -> list[Layer]:
        """Insert each merged layer just before its first reader, so that few dequantized weights are held at once."""
        placed: dict[Layer, None] = {}
        for layer in layers:
            placed |= dict.fromkeys([*sorted(self._merged_into(layer, placed), key=self._positions.__getitem__), layer])
        return list(placed)

    def _merged_into(self, reader: Layer, placed: Collection[Layer]) -> Iterator[Layer]:
        waiting, seen = [reader], set()
        while waiting:
            for name in waiting.pop().inputs:
                layer = self._producers.get(name)
                if layer and layer in self._merged and layer not in placed and layer not in seen:
                    seen.add(layer)
                    waiting.append(layer)
                    yield layer


def _sections(group: list[Layer], boundaries: Collection[Layer]) -> list[list[Layer]]:
    starts = [i for i, layer in enumerate(group) if i and layer in boundaries]
    return [group[start:end] for start, end in pairwise([0, *starts, len(group)])] if starts else []
