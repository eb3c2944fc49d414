"""One way to call an operator, at any size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..design import Design
from ..forms import Form


@dataclass(frozen=True, slots=True)
class Kernel:
    operator: str
    build: Callable[..., object]  # of a net, and each size by its name
    sizes: Mapping[str, int]  # small, but above 1
    variant: str = ""
    long: Sequence[str] = ()  # the sizes to make long in turn, if not all
    limits: Mapping[str, int] = field(default_factory=dict)  # the longest, for a size that costs too much
    has_layout: bool = False
    has_floats: bool = True
    is_flat: bool = False  # it treats its operand as one run of elements, so the longest length says it all

    def design(self, form: Form, layout: str = "", **sizes: int) -> Design:
        about = ", ".join(filter(None, (self.variant, *(f"{role} {size}" for role, size in sizes.items()))))
        form = form if self.has_floats else Form("uint8")
        return Design(about, [self.operator], partial(self.build, **{**self.sizes, **sizes}), form, layout)


AROUND_AN_AXIS = {"outer": 2, "axis": 3, "inner": 2}
IMAGE = {"batch": 2, "channels": 2, "height": 2, "width": 3}
