"""The registry of seeded faults, and the decorators that declare faulty kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fault import Fault, name_and_description

from ..arrays import Array
from ..call import Call, Kernel
from ..program import Program

Rewrite = Callable[[Program], None]
Trigger = Callable[[Call], Any]  # true of the kernel calls in which a fault acts


@dataclass(frozen=True, slots=True)
class SeededFault(Fault):
    """A fault that can be switched on in `Float32Backend`: a wrong kernel, a wrong rewrite, or a missing check."""

    category: str  # its row in the table of scores
    kernel: Kernel | None = None  # runs in place of the correct kernels of `operators`
    rewrite: Rewrite | None = None  # changes the validated program in place
    missing_rule: tuple[frozenset[str], str] | None = None  # the operators that skip a validation rule, and the rule
    needs_graph: bool = False  # whether only a graph of two or more nodes can detect it


FAULTS: dict[str, SeededFault] = {}


def register(fault: SeededFault) -> None:
    """Add a fault to `FAULTS`. Raise ValueError if its name is taken."""
    if FAULTS.setdefault(fault.name, fault) is not fault:
        raise ValueError(f"two faults are named {fault.name}")


@dataclass(frozen=True, slots=True)
class Category:
    """A group of similar faults, such as overflows. Call it to declare a fault of the group."""

    name: str

    def __call__(
        self, operators: str, trigger: Trigger | None = None, each: bool = False
    ) -> Callable[[Kernel], Kernel]:
        """Return a decorator that registers a wrong kernel as a fault of the space-separated `operators`.

        The wrong kernel runs where `trigger` holds, or always if there is none. With `each`, every operator gets a
        fault of its own, named NAME-in-OPERATOR.
        """

        def declare(wrong_kernel: Kernel) -> Kernel:
            def kernel(op: Call) -> Array:
                return wrong_kernel(op) if trigger is None or trigger(op) else op.run()

            name, description = name_and_description(wrong_kernel)
            if each:
                for operator in operators.split():
                    register(
                        SeededFault(f"{name}-in-{operator}", description, frozenset([operator]), self.name, kernel)
                    )
            else:
                register(SeededFault(name, description, frozenset(operators.split()), self.name, kernel))
            return wrong_kernel

        return declare


approximation = Category("approximation")
broadcast = Category("broadcast")
constant_path = Category("constant path")
zero_or_empty_option = Category("explicit zero or empty list")
formula = Category("formula")
index = Category("index")
infinity = Category("infinity")
initial_value = Category("initial value")
integer_width = Category("integer width")
option = Category("ignored option")
option_pair = Category("option pair")
overflow = Category("overflow")
precision = Category("reduced precision")
rank = Category("rank")
rounding = Category("rounding")
saturation = Category("saturation")
signedness = Category("signedness")
swap = Category("swapped axes")
tail = Category("tail or tile")
truthiness = Category("truthiness")
