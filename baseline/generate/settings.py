"""What each operator declares for the tests of optimizers: its settings that act, do nothing, or undo each other.

The declarations are beside each `Family`, in `families/`. The graphs suite, the core suite's rewrite patterns and the
fuzzer all draw from them. The names of settings are part of case names, so a released one must not change.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..core.tensor import Tensor
from .expressions import Value

Arguments: TypeAlias = Mapping[str, Any]
# One way to call an operator on a value of any shape: the other arguments, or a function of the value that returns
# them. If the call needs more nodes, such as a cast back to floats, the function adds all of them and returns the last.
Setting: TypeAlias = Arguments | Callable[[Value], Arguments | Value]


@dataclass(frozen=True, slots=True)
class Settings:
    """The settings of one operator.

    Attributes:
        kind: Its class. Optimizers tend to treat the operators of a class alike.
        acting: The settings that change values or shapes, by name. The usual one is named "".
        idle: Gives the arguments with which it is a no-op. A number as an operand stands for a scalar constant.
        undoing: By name, a setting, and then the operator and setting that undo it or seem to.
        leads: Whether it stands for its class where trying every operator would take too long.
        drawn: The `Family` choices with which it acts in the core suite's pairs, whose stored cases are random draws.
        drawn_twice: The choices of two calls that the core suite runs in a row and side by side.
    """

    kind: str = ""
    acting: Mapping[str, Setting] = field(default_factory=dict)
    idle: Callable[[Tensor], Arguments] | None = None
    undoing: Mapping[str, tuple[Setting, str, Setting]] = field(default_factory=dict)
    leads: bool = False
    drawn: Arguments | None = None
    drawn_twice: Sequence[Arguments] = ()


SETTINGS: dict[str, Settings] = {}
AXES_BY_NAME = {"channels": "c", "batch": "n", "rows": "h", "columns": "w"}


def for_each_axis(setting: Callable[[Value, str], Arguments | Value], usual: str = "channels") -> dict[str, Setting]:
    """Return a setting for each axis of an image, from a function that also takes the axis's letter."""

    def along(letter: str) -> Setting:
        return lambda x: setting(x, letter)

    return {"" if name == usual else name: along(AXES_BY_NAME[name]) for name in dict.fromkeys([usual, *AXES_BY_NAME])}
