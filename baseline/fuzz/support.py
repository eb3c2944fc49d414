"""What a backend has shown that it runs. The protocol has no way to ask, so this is learnt from its replies."""

from collections import Counter
from collections.abc import Mapping

from ..core.tensor import Tensor
from ..graph.program import Node

Key = tuple[object, ...]


class Support:
    """Calls that the backend declines, or is already known to get wrong, are avoided from then on."""

    def __init__(self) -> None:
        self._ran: Counter[Key] = Counter()
        self._failed: Counter[Key] = Counter()

    def note(self, node: Node, tensors: Mapping[str, Tensor], *, ran: bool) -> None:
        (self._ran if ran else self._failed).update(_keys(node, tensors))

    def offers(self, operator: str, data_type: str) -> bool:
        return not self._is_hopeless((operator,), 12) and not self._is_hopeless((operator, data_type), 4)

    def allows(self, node: Node, tensors: Mapping[str, Tensor]) -> bool:
        if not self._failed:
            return True
        _, (_, data_type), *details = _keys(node, tensors)
        return self.offers(node.name, str(data_type)) and not any(self._is_hopeless(key, 3) for key in details)

    def is_proven(self, node: Node, tensors: Mapping[str, Tensor]) -> bool:
        return all(self._ran[key] and not self._failed[key] for key in _keys(node, tensors)[2:])

    def _is_hopeless(self, key: Key, patience: int) -> bool:
        return self._failed[key] >= patience + 4 * self._ran[key]


def _keys(node: Node, tensors: Mapping[str, Tensor]) -> list[Key]:
    """From general to particular: the operator, its data type, then each trait that an engine may balk at."""
    operands = list(node.operands())
    data_type = tensors[node.primary_input].data_type
    used = [tensors[name] for _, name in operands] + [tensors[name] for name in node.outputs]
    options = [(key, value if isinstance(value, str | bool) else None) for key, value in node.arguments.items()]
    rank = max(tensor.rank for tensor in used)
    return [
        (node.name,),
        (node.name, data_type),
        (node.name, "rank", rank),
        ("rank", rank),
        (node.name, *sorted({tensor.data_type for tensor in used}), "together"),
        *((name, "anywhere") for name in sorted({tensor.data_type for tensor in used})),
        *((node.name, key, None if key in node.operator.operands else value) for key, value in options),
    ]
