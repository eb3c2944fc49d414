"""What a fault is, and the decorators that declare one. A function's name and docstring become the fault's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..arrays import Array
from ..call import Call, Kernel
from ..program import Program

Rewrite = Callable[[Program], None]
Trigger = Callable[[Call], Any]


@dataclass(frozen=True, slots=True)
class Fault:
    name: str
    kind: str
    description: str
    operators: frozenset[str]  # only a graph that uses one of these can show it
    kernel: Kernel | None = None  # runs in place of those operators' kernels
    rewrite: Rewrite | None = None  # changes the validated program
    missing_rule: tuple[frozenset[str], str] | None = None  # (where, which rule) the front end does not check
    needs_graph: bool = False  # whether it takes two or more operators to show


FAULTS: dict[str, Fault] = {}


def register(fault: Fault) -> None:
    if FAULTS.setdefault(fault.name, fault) is not fault:
        raise ValueError(f"two faults are named {fault.name}")


def name_of(function: Callable[..., Any]) -> str:
    return function.__name__.replace("_", "-")


@dataclass(frozen=True, slots=True)
class Kind:
    name: str

    def __call__(self, operators: str, when: Trigger | None = None, each: bool = False) -> Callable[[Kernel], Kernel]:
        """Declare a wrong kernel that the operators share, or with `each` a separate fault in every one of them."""

        def declare(wrong: Kernel) -> Kernel:
            def kernel(op: Call) -> Array:
                return wrong(op) if when is None or when(op) else op.run()

            groups = {f"-in-{name}": [name] for name in operators.split()} if each else {"": operators.split()}
            for suffix, names in groups.items():
                register(Fault(name_of(wrong) + suffix, self.name, wrong.__doc__ or "", frozenset(names), kernel))
            return wrong

        return declare


approximation = Kind("approximation")
broadcast = Kind("broadcast")
constant_path = Kind("constant path")
explicit_default = Kind("explicit zero or empty list")
formula = Kind("formula")
index = Kind("index")
infinity = Kind("infinity")
initial_value = Kind("initial value")
integer_width = Kind("integer width")
option = Kind("ignored option")
option_pair = Kind("option pair")
overflow = Kind("overflow")
precision = Kind("reduced precision")
rank = Kind("rank")
rounding = Kind("rounding")
saturation = Kind("saturation")
signedness = Kind("signedness")
swap = Kind("swapped axes")
tail = Kind("tail or tile")
truthiness = Kind("truthiness")
