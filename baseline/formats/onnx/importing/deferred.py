"""Constants that are computed each time they are read, because they are far larger than what they are made from."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ....core.data_types import Array
from .values import Value


class Deferred(NamedTuple):
    """A constant such as unpacked 4-bit weights. Its `value` has no data, so nothing that reads it is folded."""

    value: Value
    compute: Callable[[], Array]


class Weights(Mapping[str, Array]):
    """The arrays of an imported graph's constants by name. Those in `deferred` are computed when they are looked up."""

    def __init__(self, held: Mapping[str, Array], deferred: Mapping[str, Deferred]) -> None:
        self._held, self._deferred = held, deferred

    def __getitem__(self, name: str) -> Array:
        return self._deferred[name].compute() if name in self._deferred else self._held[name]

    def __contains__(self, name: object) -> bool:
        return name in self._held or name in self._deferred

    def __iter__(self) -> Iterator[str]:
        return iter([*self._held, *self._deferred])

    def __len__(self) -> int:
        return len(self._held) + len(self._deferred)
