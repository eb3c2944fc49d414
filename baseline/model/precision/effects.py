"""How far the error of a layer moves the model's output: the error is injected into an otherwise accurate run."""

import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ...core.data_types import TYPES, Array, convert, data_type_of, is_float, saturate, wide
from ...formats.onnx.importing import ImportedModel
from ..distance import Arrays
from ..store import Store
from ..wiring import Wiring
from .output_error import MASK, ErrorMeasure, OutputError, is_compared
from .running import Lookup, Pass, run_layer, widened

Suspect = TypeVar("Suspect", bound=Hashable)

_RUINED = 10.0  # larger errors, and NaNs, all count as this much
_NEGLIGIBLE_SHARE = 0.02  # of the squared error; a group of layers that causes less is not searched
_SMALLEST_WEIGHT = 1e-3  # of the largest, which limits how unevenly a group is split
_WEAKEST_MASK = -5_000  # converters replace a mask of -3e38 by -10,000 or by float16's lowest number


def local_error(want: Array, got: Array) -> Array:
    """Return `got - want` in float32. A mask that stays one has no error, and nor has a NaN or infinity in `want`."""
    want, got = want.astype(np.float32), got.astype(np.float32)
    is_same_mask = (want <= MASK) & (got <= _WEAKEST_MASK) & (got > -math.inf)
    with np.errstate(all="ignore"):
        return np.where(is_same_mask | ~np.isfinite(want), np.float32(0), got - want)


def relative_size(error: Array, want: Array) -> float:
    """Return an error's L2 norm over that of the right values, and at most 1."""
    want = wide(want)
    energy = np.square(want[is_compared(want)], dtype=np.float64).sum()
    wrong = np.square(error, dtype=np.float64).sum()
    return math.sqrt(wrong / energy) if wrong < energy else float(wrong != 0)


class AccurateRun:
    """A run of a model with float32 in place of float16, and further runs with errors injected into it.

    A layer that WebNN cannot express keeps its outputs, since one such as TopK turns a small error into a reordering.
    Its inputs count as outputs of the model instead.
    """

    def __init__(self, model: ImportedModel, inputs: Lookup, store: Store) -> None:
        self.model, self.order, self.values = model, Wiring(model).order, store
        for name in model.inputs_of(model.layers):
            store[name] = widened(inputs[name])
        for layer in (run := Pass(model, self.order, store)):
            run.values |= run_layer(model, layer, run.inputs(layer), widen=True)
            for name in layer.outputs:
                store[name] = run.values[name] if layer.nodes else widened(model.traced[name])

    def ends(self) -> list[str]:
        """Return the computed tensors at which errors are measured."""
        computed = {x for layer in self.order for x in layer.outputs if self.model.values[x].data_type in TYPES}
        read = (name for layer in self.order if not layer.nodes for name in layer.inputs)
        outputs = (info.name for info in self.model.model.graph.output)
        return [name for name in dict.fromkeys([*outputs, *read]) if name in computed]

    def effect(self, errors: Lookup, names: Collection[str], ends: Collection[str]) -> Arrays:
        """Return those of `ends` that change if `errors` are added to the tensors in `names`."""
        run, results = Pass(self.model, self.order, self.values), {}
        computed = {name for layer in self.order for name in layer.outputs}
        run.values |= {name: _plus(self.values[name], errors[name]) for name in names if name not in computed}
        for layer in run:
            if layer.nodes and not run.values.keys().isdisjoint(layer.inputs):
                run.values |= run_layer(self.model, layer, run.inputs(layer), widen=True)
            for name in layer.outputs:
                if name in names:
                    run.values[name] = _plus(run[name], errors[name])
                if name in ends and name in run.values:
                    results[name] = run.values[name]
        return results

    def measure(self, ends: Collection[str]) -> ErrorMeasure:
        """Return an `ErrorMeasure` that compares other values of these tensors with this run's."""
        return ErrorMeasure({name: self.values[name] for name in ends})


def _plus(array: Array, error: Array) -> Array:
    with np.errstate(all="ignore"):
        total, data_type = wide(array) + error, data_type_of(array)
    return convert(total if is_float(data_type) else saturate(total, data_type), data_type)


@dataclass(frozen=True, slots=True)
class Effects(Generic[Suspect]):
    """The output error that each of some suspects causes alone, the largest first."""

    found: dict[Suspect, OutputError]
    others: list[tuple[int, float]]  # the size and the squared effect of each group that was not searched further

    def leading(self) -> list[Suspect]:
        """Return the suspects that were found, without those that an unsearched group's average member outdoes."""
        least = max((squared / count for count, squared in self.others), default=0)
        return [
            suspect for i, (suspect, x) in enumerate(self.found.items()) if x.size and (not i or _squared(x) >= least)
        ]

    def remaining(self, count: int) -> float:
        """Estimate the output error without the first `count` suspects. Independent errors add up in squares."""
        return math.sqrt(sum(x for _, x in self.others) + sum(map(_squared, list(self.found.values())[count:])))

    def share(self, suspect: Suspect) -> float:
        """Return a suspect's part of the squared output error, from 0 to 1."""
        return _squared(self.found[suspect]) / (self.remaining(0) ** 2 or 1)


def _squared(error: OutputError) -> float:
    return min(error.size, _RUINED) ** 2


def largest_effects(
    local_sizes: Mapping[Suspect, float], effect_of: Callable[[Sequence[Suspect]], OutputError], max_runs: int
) -> Effects[Suspect]:
    """Find the suspects whose errors move the output most, by adaptive group testing in about `max_runs` runs.

    The group with the largest effect is halved again and again, down to one suspect. `local_sizes` only decides where a
    group is cut, so that likely suspects are reached sooner.
    """
    suspects = sorted(local_sizes, key=local_sizes.__getitem__, reverse=True)
    pieces = [(x,) for x in suspects] if len(suspects) <= max_runs // 2 else _halves(tuple(suspects), local_sizes)
    groups, runs = {piece: effect_of(piece) for piece in pieces}, len(pieces)

    def size(group: tuple[Suspect, ...]) -> float:
        return _squared(groups[group])

    while (group := max((x for x in groups if len(x) > 1), key=size, default=())) and runs < max_runs:
        if size(group) <= _NEGLIGIBLE_SHARE * min(sum(map(size, groups)), 1):
            break
        while len(group) > 1:
            del groups[group]
            halves = _halves(group, local_sizes)
            groups |= {half: effect_of(half) for half in halves}
            group, runs = max(halves, key=size), runs + 2
    position = {suspect: i for i, suspect in enumerate(local_sizes)}
    singles = sorted((x for x in groups if len(x) == 1), key=lambda x: (-groups[x].size, position[x[0]]))
    return Effects({x[0]: groups[x] for x in singles}, [(len(x), size(x)) for x in groups if len(x) > 1])


def _halves(group: tuple[Suspect, ...], local_sizes: Mapping[Suspect, float]) -> list[tuple[Suspect, ...]]:
    """Cut a group, whose largest local errors come first, where half of their sum lies on each side."""
    weights = np.array([local_sizes[suspect] for suspect in group])
    totals = np.cumsum(np.maximum(weights, _SMALLEST_WEIGHT * weights[0] or 1))
    cut = min(int(np.searchsorted(totals, totals[-1] / 2)) + 1, len(group) - 1)
    return [group[:cut], group[cut:]]
