"""The handle of a tensor in a graph that is being built."""

from dataclasses import dataclass, field

from ..core.data_types import Shape


@dataclass(frozen=True, eq=False, slots=True)
class Operand:
    """A tensor in a graph that is being built, like the spec's MLOperand. It has no data.

    Only the `GraphBuilder` that returned it accepts it.

    Attributes:
        data_type: The WebNN data type, such as "float32".
        shape: The size of each axis, as a tuple.
    """

    data_type: str
    shape: Shape
    _builder: object = field(repr=False)
    _key: str = field(repr=False)
