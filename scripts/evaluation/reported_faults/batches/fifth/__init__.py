"""The latest reports that were collected without looking at the suites. Each fault runs on a release that has it."""

from . import one_operator, several_operators
from .collected import batch

__all__ = ["batch", "one_operator", "several_operators"]
