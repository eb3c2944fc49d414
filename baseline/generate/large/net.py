"""The graph builder of the large suite, and the precisions that it builds in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...accuracy.allowance import EXACT
from ...core.data_types import TYPES, Array, Shape
from ..draw import Draw, Recipe, data_types_of
from ..families import FAMILIES
from ..sketch import Sketch
from ..sparse import inner_terms
from ..stream import Stream

NARROW_SUMS = "float16-accumulator"  # the advisory reason of a dense float16 sum
_MAX_DENSE_NARROW_TERMS = 16  # on more, the error bound of a float16 accumulator admits almost anything


@dataclass(frozen=True, slots=True)
class Precision:
    """The data types in which a model is stored and computed."""

    name: str
    floats: str = "float32"
    weights: str = ""  # the integer type of the weights, if they are quantized
    activations: str = ""  # the integer type of each layer's input and output, if those are quantized


FLOAT32, FLOAT16 = FLOATS = Precision("float32"), Precision("float16", "float16")
UINT8 = Precision("uint8", weights="int8", activations="uint8")
INT8 = Precision("int8", weights="int8", activations="int8")
INT8_WEIGHTS = Precision("float16 by int8", "float16", weights="int8")
INT4_WEIGHTS = Precision("float32 by int4", weights="int4")


class Net(Sketch):
    """A builder for large graphs in one precision and image layout. It draws data with NumPy, and evaluates nothing."""

    def __init__(self, seed: str, precision: Precision, layout: str = "") -> None:
        super().__init__(seed, chained=True, evaluates=False)
        self.stream, self.precision, self.layout = Stream(seed), precision, layout or "nchw"
        self.data_type = precision.floats
        self.format = TYPES[self.data_type].format
        self.is_narrow = TYPES[self.data_type].bits < 32
        self.inner_terms = inner_terms(self.data_type)
        self.advisory = ""  # the reason why the case is advisory, if it is
        self.tolerance = EXACT  # an advisory case may set another, which replaces the error bounds

    def input(self, values: Array, data_type: str = "", hint: str = "x", constant: bool = False) -> str:
        """Add a graph input, by default in the graph's float type, and return its name."""
        return self.source(hint, np.asarray(values, TYPES[data_type or self.data_type].dtype, order="C"), constant)

    def constant(self, hint: str, values: Array, data_type: str = "") -> str:
        """Add a constant, by default in the graph's float type, and return its name."""
        return self.input(values, data_type, hint, constant=True)

    def scalar(self, value: float) -> str:
        """Add a scalar constant, and return its name."""
        return self.constant("scalar", np.array(value))

    def draw(self, operator: str, x: str | None = None, shape: Shape | None = None, **choices: Any) -> str:
        """Add a valid call of the operator, drawn by its `Family`, on operand `x` or on new inputs of this shape."""
        data_type = self.data_type if "float32" in data_types_of(operator) else data_types_of(operator)[0]
        family = FAMILIES[operator]
        values = "bulk" if family.needs == "ordinary" else family.needs
        choices = {**family.real_work, "constants": "none", "layout": self.layout, **choices}
        return Draw(
            self, Recipe(operator, data_type, shape=shape, values=values, choices=choices, plain=True), x
        ).call()

    def distinct(self, shape: Shape) -> Array:
        """Return values from -4 to 4 that are as distinct as the data type allows, and never subnormal."""
        values = self.stream.distinct(shape)
        if self.is_narrow:
            values[np.abs(values) < self.format.smallest_normal] = self.format.smallest_normal
        return values

    def image(self, nchw: Array) -> Array:
        """Return an nchw array transposed to the graph's layout."""
        return nchw.transpose(["nchw".index(letter) for letter in self.layout])

    def image_shape(self, *nchw: int) -> Shape:
        """Return an nchw shape reordered to the graph's layout."""
        return tuple(nchw["nchw".index(letter)] for letter in self.layout)

    def mark_dense_sum(self, terms: int) -> None:
        """Record a sum of this many non-zero terms. A long one in 16 bits makes the case advisory."""
        if self.is_narrow and terms > _MAX_DENSE_NARROW_TERMS:
            self.advisory = self.advisory or NARROW_SUMS
