"""Oracles for GRU and LSTM: the spec's decompositions in mpmath, each value with a bound on its float64 error."""

import numpy as np
from oracle_numbers import Near, mp, precise
from oracle_sampling import Example, oracle

UNIT = 2.0**-50


class Bounded:
    """A value with a bound on its error. An operation propagates errors, and adds `UNIT` of its operands' sizes."""

    def __init__(self, value, error=None):
        self.value = value
        self.size = np.abs(value.astype(np.float64))
        self.error = np.zeros(value.shape) if error is None else error

    def __getitem__(self, key):
        return Bounded(self.value[key], self.error[key])

    def __add__(self, other):
        return Bounded(self.value + other.value, self.error + other.error + UNIT * (self.size + other.size))

    def __mul__(self, other):
        return self._product(np.multiply, other)

    def times_transposed(self, other):
        return self._product(lambda a, b: a @ b.T, other)

    def _product(self, times, other):
        error = times(self.error + UNIT * self.size, other.size + other.error) + times(self.size, other.error)
        return Bounded(times(self.value, other.value), error)

    def complement(self):
        return Bounded(1 - self.value, self.error + UNIT * (1 + self.size))

    def through(self, activation):
        function = {"relu": lambda x: max(x, 0), "sigmoid": mp.sigmoid, "tanh": mp.tanh}[activation]
        result = Bounded(np.frompyfunc(function, 1, 1)(self.value))
        return Bounded(result.value, self.error + UNIT * result.size)  # no activation is steeper than 1


def _projection(gate, source, matrix, bias, layout):
    size = len(matrix.value) // len(layout)
    rows = slice(layout.index(gate) * size, (layout.index(gate) + 1) * size)
    return source.times_transposed(matrix[rows]) + bias[rows]


def _gru_step(x, state, p, options):
    (hidden,), layout = state, options.get("layout", "zrn")
    f, g = options.get("activations", ["sigmoid", "tanh"])

    def direct(gate):
        return _projection(gate, x, p["weight"], p["bias"], layout)

    def recurrent(gate, source):
        return _projection(gate, source, p["recurrent_weight"], p["recurrent_bias"], layout)

    z, r = ((direct(gate) + recurrent(gate, hidden)).through(f) for gate in "zr")
    carried = r * recurrent("n", hidden) if options.get("reset_after", True) else recurrent("n", r * hidden)
    return [z * hidden + (direct("n") + carried).through(g) * z.complement()]


def _lstm_step(x, state, p, options):
    (hidden, cell), layout = state, options.get("layout", "iofg")
    gate_function, g, h = options.get("activations", ["sigmoid", "tanh", "tanh"])

    def pre_activation(gate):
        recurrent = _projection(gate, hidden, p["recurrent_weight"], p["recurrent_bias"], layout)
        return _projection(gate, x, p["weight"], p["bias"], layout) + recurrent

    size = cell.value.shape[1]
    i, o, f = (
        (pre_activation(gate) + cell * p["peephole_weight"][n * size : (n + 1) * size]).through(gate_function)
        for n, gate in enumerate("iof")
    )
    cell = f * cell + i * pre_activation("g").through(g)
    return [o * cell.through(h), cell]


@oracle("gru", "gruCell", "lstm", "lstmCell")
def recurrent(draw):
    is_gru, is_cell = draw.name.startswith("gru"), draw.name.endswith("Cell")
    (batch, inputs, size), steps = draw.shape(3, 8), 1 if is_cell else draw.randint(1, 3)
    options = draw.some(
        layout=draw.choice(["zrn", "rzn"] if is_gru else ["iofg", "ifgo"]),
        activations=draw.choices(["relu", "sigmoid", "tanh"], k=2 if is_gru else 3),
        **({"reset_after": draw.flip()} if is_gru else {}),
        **({} if is_cell else {"direction": draw.choice(["forward", "backward", "both"])}),
        **({} if is_cell else {"return_sequence": draw.flip()}),
    )
    orders = {"forward": [1], "backward": [-1], "both": [1, -1]}[options.get("direction", "forward")]
    style, rows = draw.choice(["plain", "plain", "ties"]), (3 if is_gru else 4) * size
    if is_cell and draw.style == "cancelling":
        style = "cancelling"
    states = ["initial_hidden_state", "initial_cell_state"][: 1 if is_gru else 2]
    shapes = {"weight": [rows, inputs], "recurrent_weight": [rows, size], "bias": [rows], "recurrent_bias": [rows]}
    shapes |= ({} if is_gru else {"peephole_weight": [3 * size]}) | {name: [batch, size] for name in states}
    x = draw.tensor([steps, batch, inputs], style=style)
    tensors = {name: draw.tensor([len(orders), *shape], style=style) for name, shape in shapes.items()}
    positional = ["weight", "recurrent_weight", *(states if is_cell else [])]
    given = {name: t for name, t in tensors.items() if name in positional or draw.random() < 0.7}

    finals, sequences = [], []
    for direction, order in enumerate(orders):
        p = {name: Bounded(precise(t[direction] * (name in given))) for name, t in tensors.items()}
        state, sequence = [p[name] for name in states], []
        for frame in x[::order]:
            state = (_gru_step if is_gru else _lstm_step)(Bounded(precise(frame)), state, p, options)
            sequence.append(state[0])
        finals.append(state)
        sequences.append(_stacked(sequence[::order], 0))
    outputs = finals[0] if is_cell else [_stacked(states, 0) for states in zip(*finals)]
    if options.get("return_sequence"):
        outputs.append(_stacked(sequences, 1))

    given = {name: t[0] if is_cell else t for name, t in given.items()}
    operands = [given.pop(name) for name in positional]
    arguments = [x[0], *operands, size] if is_cell else [x, *operands, steps, size]
    return Example(arguments, options | given, [Near(y.value, draw.data_type, y.error, ulps=0.5) for y in outputs])


def _stacked(items, axis):
    return Bounded(np.stack([item.value for item in items], axis), np.stack([item.error for item in items], axis))
