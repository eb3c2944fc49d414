"""The description of a call whose sizes can be chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ....ops import OPERATORS
from ..design import Design
from ..net import Precision

AROUND_AN_AXIS = {"outer": 2, "axis": 3, "inner": 2}  # the sizes before, on and after the axis that an operator uses
IMAGE = {"batch": 2, "channels": 2, "height": 2, "width": 3}


@dataclass(frozen=True, slots=True)
class SizedCall:
    """One way to call an operator, with named sizes that the large suite makes long."""

    operator: str
    build: Callable[..., object]  # takes a net, and each size as a keyword argument
    sizes: Mapping[str, int]  # the defaults, which are small but above 1
    variant: str = ""  # tells the calls of one operator apart in case names
    long: Sequence[str] = ()  # the sizes to make long, one at a time; all of them if empty
    limits: Mapping[str, int] = field(default_factory=dict)  # the maximum of each size that is costly
    has_layout: bool = False
    is_flat: bool = False  # kernels treat its operand as one flat array, so fewer lengths are enough

    @property
    def key(self) -> str:
        """The operator and its variant, by which tables of sizes name the call."""
        return f"{self.operator} {self.variant}".strip()

    @property
    def has_floats(self) -> bool:
        """Whether any operand can be a float, as those of the logical operators cannot."""
        return any("float32" in limits.data_types for limits in OPERATORS[self.operator].limits.values())

    def design(self, precision: Precision, layout: str = "", **sizes: int) -> Design:
        """Return the case that has these sizes in place of the defaults."""
        about = ", ".join(filter(None, (self.variant, *(f"{role} {size}" for role, size in sizes.items()))))
        precision = precision if self.has_floats else Precision("uint8")
        return Design(about, [self.operator], partial(self.build, **{**self.sizes, **sizes}), precision, layout)
