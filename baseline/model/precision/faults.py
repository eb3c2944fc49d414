"""Measuring how far each of an engine's wrong layers moves the model's output."""

from collections.abc import Callable, Sequence

from ...core.data_types import TYPES, Array, data_type_of
from ...failures.verdict import Symptom
from ...formats.onnx.importing import ImportedModel
from ..distance import Arrays
from ..outcome import Blame, Probe
from ..store import Store
from .effects import AccurateRun, largest_effects, local_error, relative_size
from .output_error import OutputError
from .running import Lookup

_MAX_RUNS = 32


def effects_of_faults(
    model: ImportedModel, blames: Sequence[Blame], inputs: Lookup, rerun: Callable[[Blame], tuple[Arrays, Arrays]]
) -> dict[Blame, OutputError]:
    """Return the output error that each blame causes alone, the largest first. Of very many, the smaller are left out.

    `inputs` are the model's. `rerun` returns the right and the backend's outputs of the blamed layers.
    """
    with Store() as errors, Store() as store:
        sizes: dict[Blame, float] = {}
        tensors: dict[Blame, list[str]] = {}
        for blame in (blame for blame in blames if _has_wrong_values(blame)):
            want, got = rerun(blame)
            for name in (name for name in want if name in got and _is_comparable(want[name], got[name])):
                errors[name] = error = local_error(want[name], got[name])
                sizes[blame] = max(sizes.get(blame, 0), relative_size(error, want[name]))
                tensors.setdefault(blame, []).append(name)
        if not sizes:
            return {}
        run = AccurateRun(model, inputs, store)
        measure = run.measure(ends := run.ends())

        def effect_of(group: Sequence[Blame]) -> OutputError:
            return measure(run.effect(errors, {name for blame in group for name in tensors[blame]}, ends))

        return largest_effects(sizes, effect_of, _MAX_RUNS).found


def _has_wrong_values(blame: Blame) -> bool:
    """Return whether the layers give wrong values on a first run, which is all that can be injected."""
    return blame.outcome.symptom is Symptom.WRONG_VALUES and blame.outcome.probe is not Probe.SECOND_RUN


def _is_comparable(want: Array, got: Array) -> bool:
    return (want.dtype, want.shape) == (got.dtype, got.shape) and data_type_of(want) in TYPES
