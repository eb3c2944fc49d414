"""The registry of operators. It joins each formula to the operator's entry in the spec's table."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ..core.data_types import Shape
from ..core.definition import Output
from ..core.rules import RuleError, require
from ..core.tensor import Tensor
from ..support.errors import InputError, brief, suggestion
from .signature import MAX_DIMENSION, MAX_RANK, Limits, limits_of, parameters_of, read_table, snake_case
from .traits import Traits

_EXTENSIONS = read_table("extensions.json")
_TABLE = read_table("operators.json") | _EXTENSIONS
_SPEC_NAMES = {snake_case(name): name for name in _TABLE}

Formula = TypeVar("Formula", bound=Callable[..., Output | Sequence[Output]])


class Operator:
    """One operator: its formula, its traits, and its parameters and limits from the spec's table."""

    def __init__(self, formula: Callable[..., Any], traits: Traits) -> None:
        self.formula, self.traits = formula, traits
        self.python_name = formula.__name__.rstrip("_")
        self.name = _SPEC_NAMES[self.python_name]
        self.family = formula.__module__.rpartition(".")[2]
        self.is_extension = self.name in _EXTENSIONS
        entry = _TABLE[self.name]
        self.parameters = parameters_of(entry, traits)
        self.positional = [parameter for parameter in self.parameters.values() if not parameter.is_option]
        self.option_names = {parameter.python_name for parameter in self.parameters.values() if parameter.is_option}
        self.operands = [name for name, parameter in self.parameters.items() if parameter.is_operand]
        self.primary_input = traits.primary_input or self.operands[0]
        self.limits = limits_of(entry, traits)
        self._idl_defaults = {name: parameter.default for name, parameter in self.parameters.items()}
        self.returns_list = entry["returns"] != "MLOperand"
        self.takes_indices = "out_of_bounds" in inspect.signature(formula).parameters

    def define(self, arguments: Mapping[str, Any], out_of_bounds: str = "raise") -> list[Output]:
        """Validate a call and return its outputs, unevaluated. `arguments` has the spec's names and `Tensor`s."""
        try:
            converted = self._converted(arguments)
            for name in self.operands:
                operand = arguments.get(name, ())
                for tensor in [operand] if isinstance(operand, Tensor) else operand:
                    _check_limits(name, tensor, self.limits[name], arguments)
            keywords = {self.parameters[name].python_name: value for name, value in self._completed(converted).items()}
            del keywords["label"]
            if self.takes_indices:
                keywords["out_of_bounds"] = out_of_bounds
            result = self.formula(**keywords)
            outputs = list(result) if self.returns_list else [result]
            for output in outputs:
                check_dimensions("output", output.shape, may_be_empty="output" in self.traits.may_be_empty)
        except RuleError as error:
            raise self.named(error, arguments) from None
        return outputs

    def resolve(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return every parameter of a valid call, with defaults filled in. One that has no default may be None."""
        return self._completed(self._converted(arguments))

    def _converted(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments with each one that is no operand checked and converted as Web IDL would."""
        return {
            name: value if name in self.operands else self.parameters[name].convert(value)
            for name, value in arguments.items()
        }

    def _completed(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments with the defaults added."""
        call = self._idl_defaults | dict(arguments)
        for name, default in self.traits.defaults.items():
            if call[name] is None:
                call[name] = default(call) if callable(default) else default
        return call

    def named(self, error: RuleError, arguments: Mapping[str, Any]) -> RuleError:
        """Return the error with the operator's name before its rule, and the call's title before its message."""
        return RuleError(f"{self.name}.{error.rule}", f"{self.title(arguments)}: {error.message}")

    def title(self, arguments: Mapping[str, Any]) -> str:
        """Return the operator's name and the call's label, if it has one, for use in messages."""
        label = arguments.get("label")
        return f"{self.name} [{label}]" if label else self.name


OPERATORS: dict[str, Operator] = {}


def operator_with(traits: Traits) -> Callable[[Formula], Formula]:
    """Return a decorator that registers a formula with these traits. A trailing `_` in its name is ignored."""

    def register(formula: Formula) -> Formula:
        registered = Operator(formula, traits)
        OPERATORS[registered.name] = registered
        return formula

    return register


def operator(formula: Formula) -> Formula:
    """Register a formula that has the default traits."""
    return operator_with(Traits())(formula)


def find_operator(name: str) -> Operator:
    """Return the operator with this name, in camelCase or snake_case. Raise `InputError` if there is none."""
    found = OPERATORS.get(_SPEC_NAMES.get(name, name))
    if found is None:
        reduction = f"reduce{name.capitalize()}"  # NumPy's name for reduceMean is mean
        hint = suggestion(reduction if reduction in OPERATORS else name, OPERATORS)
        raise InputError(f"unknown operator {brief(name)}{hint}")
    return found


def check_dimensions(name: str, shape: Shape, *, may_be_empty: bool = False) -> None:
    """Raise `RuleError` if a shape's rank, dimensions or element count are outside the limits."""
    if len(shape) > MAX_RANK:
        raise RuleError("rank-limit", f"{name} has rank {len(shape)}; the limit is {MAX_RANK}")
    require(
        (not shape or min(shape) >= (0 if may_be_empty else 1)) and math.prod(shape) <= MAX_DIMENSION,
        "dimensions",
        lambda: (
            f"{name} has shape {list(shape)}; each dimension and the element count must be from 1 to {MAX_DIMENSION}"
        ),
    )


def _check_limits(name: str, tensor: Tensor, limits: Limits, arguments: Mapping[str, Any]) -> None:
    """Raise `RuleError` if an operand's data type or rank is not allowed."""
    data_type, rank, ranks = tensor.data_type, tensor.rank, limits.ranks
    allowed: tuple[str, ...]
    if limits.data_type_of:
        wanted = arguments[limits.data_type_of].data_type
        fits, allowed = data_type == wanted, (f"{wanted}, like {limits.data_type_of}",)
    else:  # only direct calls can pass float64, which is allowed wherever float32 is
        allowed = limits.data_types + limits.extension_types
        fits = (data_type if data_type != "float64" else "float32") in allowed
    require(fits, f"{name}.data-type", lambda: f"{name} has data type {data_type}, but must be {' or '.join(allowed)}")

    def wrong_rank() -> str:
        text = f"{ranks[0]} to {ranks[-1]}" if len(ranks) > 1 else str(ranks[0])
        text = f"{arguments[limits.rank_of].rank}, like {limits.rank_of}" if limits.rank_of else text
        return f"{name} has rank {rank}, but must have rank {text}"

    require(rank == arguments[limits.rank_of].rank if limits.rank_of else rank in ranks, f"{name}.rank", wrong_rank)
