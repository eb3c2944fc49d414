"""Faults in validation: each skips one rule, so that an invalid graph is accepted."""

from ..front_end import TABLE
from .helpers import ARITHMETIC, COMPARISONS, POOLS
from .registry import SeededFault, register

# Each row has the operators ("graph" for a rule on the whole graph), the name of the rule that they skip, and the
# invalid argument that is then accepted.
_MISSING = [
    (ARITHMETIC, "b type", "operands of different data types"),
    (COMPARISONS, "broadcast", "shapes that do not broadcast"),
    ("logicalNot", "a type", "an operand that is not uint8"),
    ("sqrt", "input type", "an integer input"),
    ("neg", "input type", "an unsigned input"),
    ("where", "condition type", "a condition that is not uint8"),
    ("prelu", "slope type", "a slope of another data type"),
    ("clamp", "bounds", "a minimum above the maximum"),
    ("softmax", "axis", "an axis out of range"),
    ("argMin argMax", "outputDataType", "an output type other than int32 and int64"),
    ("reduceSum", "axes repeat", "a repeated axis"),
    ("reduceMean", "input type", "an integer input"),
    ("concat", "mix of shapes", "inputs that differ in a dimension other than the axis"),
    ("concat", "mix of types", "inputs of different data types"),
    ("expand", "one-way broadcast", "a new shape smaller than the input's"),
    ("expand", "element count", "an output of 2^31 elements or more"),
    ("tile", "dimension", "zero repetitions"),
    ("pad", "reflection at the end", "reflection padding at the end that is as long as the axis"),
    ("reshape", "newShape", "a new shape with a different number of elements"),
    ("reverse", "axes repeat", "a repeated axis"),
    ("slice", "extent", "a slice that runs past the end"),
    ("split", "divisor", "a count that does not divide the axis"),
    ("split", "sum", "sizes that do not add up to the axis"),
    ("transpose", "permutation repeat", "a repeated axis"),
    ("triangular", "input rank", "an input below rank 2"),
    ("gather", "indices type", "indices of any data type"),
    ("gatherElements", "indices shape", "indices whose other dimensions differ from the input's"),
    ("gatherND", "coordinate size", "more coordinates than the input has axes"),
    ("scatterND", "updates shape", "updates of the wrong shape"),
    ("quantizeLinear", "blocks", "a scale whose shape does not divide the input's"),
    ("dequantizeLinear", "zeroPoint shape", "a zero point shaped unlike the scale"),
    ("matmul", "inner size", "inner dimensions that differ"),
    ("gemm", "one-way broadcast", "an operand c that is larger than the output"),
    ("conv2d", "output channels", "output channels that the groups do not divide"),
    ("conv2d", "dilations value", "a dilation of zero"),
    ("conv2d", "bias shape", "a bias of the wrong length"),
    ("convTranspose2d", "outputPadding", "outputPadding as large as the stride"),
    ("convTranspose2d", "outputSizes", "outputSizes that the stride cannot reach"),
    (POOLS, "outputSizes", "outputSizes that neither rounding gives"),
    (POOLS, "windowDimensions value", "a window of size zero"),
    ("batchNormalization", "variance shape", "a variance of the wrong length"),
    ("instanceNormalization", "scale shape", "a scale of the wrong length"),
    ("layerNormalization", "bias shape", "a bias of the wrong shape"),
    ("resample2d", "axes repeat", "a repeated axis"),
    ("cropAndResize", "boxIndices shape", "different numbers of box indices and boxes"),
    ("gru", "steps", "a number of steps that differs from the input's"),
    ("lstm", "peepholeWeight shape", "peephole weights of the wrong shape"),
    ("gruCell lstmCell", "activations length", "the wrong number of activations"),
    ("graph", "input name", "an input with an empty name"),
    ("graph", "output name", "an output with an empty name"),
    ("graph", "constant output", "a constant as an output"),
]


def _missing(places: str, rule: str, accepted: str) -> SeededFault:
    """Return the fault for one row of `_MISSING`."""
    where = frozenset(places.split())
    name = f"unchecked-{rule.replace(' ', '-')}-in-{places.split()[0]}"
    operators = frozenset(TABLE) if places == "graph" else where
    description = f"Validation accepts {accepted}."
    return SeededFault(name, description, operators, "validation", missing_rule=(where, rule))


for row in _MISSING:
    register(_missing(*row))
