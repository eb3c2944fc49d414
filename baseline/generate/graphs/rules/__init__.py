"""The rules that say which chains the graphs suite has.

Crossing everything would give millions of cases. So each rule starts from plain chains of the classes' leading
operators, and varies one thing at a time. Two changes at once could also stop the very rewrite that is under test.
"""

from collections.abc import Iterator

from ..chain import Chain
from . import constants, neighbours, readers, shapes, windows  # noqa: F401
from .common import RULES


def chains() -> Iterator[Chain]:
    """Yield the suite's chains, some of them twice. One that has an image operator comes in both layouts."""
    for rule in RULES:
        for chain in rule():
            yield chain
            if chain.has_images and not (chain.sizes.startswith("long") and len(chain.steps) > 1):
                yield chain._replace(layout="nhwc")
