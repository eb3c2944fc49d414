"""Splitting a product with large weights into blocks of columns, so that the reference's temporary arrays stay small.

Each column of a product depends on one column of the weights, so the blocks give the same values as the whole.
"""

from collections.abc import Callable, Iterator, Sequence

from ....core.data_types import Shape
from ....graph.program import Node

_BLOCK_WEIGHTS = 1 << 20
_MIN_COLUMNS = 256  # fewer would slow the matrix products down


def in_column_blocks(nodes: Sequence[Node], shape_of: Callable[[str], Shape]) -> Sequence[Node]:
    """Return a layer's nodes, with a large product at their start replaced by one for each block, and a concat.

    A dequantizeLinear of the weights is split too, so that they are never all held as floats. `shape_of` is asked only
    for the layer's inputs and constants.
    """
    names = [node.name for node in nodes[:2]]
    count = 2 if names == ["dequantizeLinear", "matmul"] else 1 if names[:1] == ["matmul"] else 0
    if not count:
        return nodes
    product, later = nodes[count - 1], nodes[count:]
    weights = [name for _, name in nodes[0].operands()] if count == 2 else [product["b"]]
    readers = [name for node in (product, *later) for _, name in node.operands() if name == product["b"]]
    if len(readers) > 1 or (count == 2 and nodes[0].outputs[0] != product["b"]):
        return nodes
    shapes = {name: shape_of(name) for name in weights}
    rows, columns = shapes[weights[0]][-2:]
    width = max(_BLOCK_WEIGHTS // rows, _MIN_COLUMNS)
    if columns < 2 * width or any(shape[1:] != (columns,) for shape in shapes.values()):
        return nodes
    blocks = [list(_block(nodes[:count], shapes, at, min(width, columns - at))) for at in range(0, columns, width)]
    parts = {"inputs": [block[-1].outputs[0] for block in blocks], "axis": len(shape_of(product["a"])) - 1}
    return [*(node for block in blocks for node in block), Node("concat", parts, product.outputs), *later]


def _block(nodes: Sequence[Node], weights: dict[str, Shape], start: int, size: int) -> Iterator[Node]:
    """Yield slices of some columns of the weights, and copies of `nodes` that read those slices."""
    own = (*weights, *(node.outputs[0] for node in nodes))
    names = {name: f"{name}[{start}:] for {own[-1]}" for name in own}
    for name, (rows, _) in weights.items():
        yield Node("slice", {"input": name, "starts": (0, start), "sizes": (rows, size)}, (names[name],))
    for node in nodes:
        yield node.renamed(lambda name: names.get(name, name))
