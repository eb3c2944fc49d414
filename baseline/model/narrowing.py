"""From many layers that go wrong together to the fewest that do."""

from bisect import bisect_left
from collections.abc import Callable

from .wiring import WINDOW, Layers


def narrowed(layers: Layers, goes_wrong: Callable[[Layers], bool]) -> Layers:
    """The shortest start of them, then the shortest end of that, then without each layer that plays no part."""
    end = bisect_left(range(len(layers)), True, 1, key=lambda end: goes_wrong(layers[:end]))
    start = end - bisect_left(range(end), True, 1, key=lambda length: goes_wrong(layers[end - length : end]))
    fewest = list(layers[start:end])
    while len(fewest) <= 2 * WINDOW:
        before = len(fewest)
        for layer in fewest[::-1]:
            rest = [other for other in fewest if other is not layer]
            if rest and goes_wrong(rest):
                fewest = rest
        if len(fewest) == before:
            break
    return fewest
