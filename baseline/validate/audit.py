"""Checking that fixture files are well-formed, and that their expected values are right."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.compare import compare
from ..core.data_types import is_float_array, type_of
from ..core.json_numbers import encode_data
from ..failures.verdict import Status
from ..fixtures.case import Case, Level
from ..fixtures.fields import inside
from ..fixtures.keys import check_keys
from ..fixtures.limits import VERSION_2_MEMBERS
from ..fixtures.making import make_case
from ..fixtures.reading import Entry, read_entries
from ..fixtures.schema import check_case_schema, check_header_schema
from ..support.errors import InputError

_MAX_LISTED = 8  # wrong elements
_WORDS = ("stored", "right value")


class Audit:
    """Checks a set of fixture files that are used together, so no two of their cases may have the same name."""

    def __init__(self) -> None:
        self._files_by_name: dict[str, Path] = {}

    def results(self, path: Path) -> Iterator[tuple[str, Status, str]]:
        """Yield each case's name, status and problem. For an unusable file, raise InputError before any case."""
        header: dict[str, Any] = {}
        for _ in read_entries(path, header):
            pass
        with inside(str(path)):
            check_header_schema(header)
        for entry in read_entries(path):
            status, message = _audit_entry(entry, header)
            if (first := self._files_by_name.get(entry.name)) and status is Status.PASS:
                status = Status.INVALID
                message = f"an earlier case in {'this file' if first == path else first} has the same name"
            self._files_by_name.setdefault(entry.name, path)
            yield entry.name, status, message


def _audit_entry(entry: Entry, header: Mapping[str, Any]) -> tuple[Status, str]:
    """Return a case's status, which is pass, fail or invalid, and what is wrong with it."""
    try:
        check_keys(entry.raw)
        case = entry.decode()
        check_case_schema(entry.raw)
        for member in VERSION_2_MEMBERS:
            if member in entry.raw and header.get("formatVersion") != 2:
                raise InputError(f'"{member}" needs "formatVersion": 2, or an older reader would ignore it')
        problem = _problem(case, exact=header.get("provenance", {}).get("exact") is True)
    except (InputError, IndexError) as error:
        return Status.INVALID, str(error)
    return Status.FAIL if problem else Status.PASS, problem


def _problem(case: Case, exact: bool) -> str:
    """Return what is wrong with a case's expectations, or an empty string."""
    if case.expected is None:
        try:
            case.graph.validate()
        except TypeError:
            return ""
        return "a TypeError is expected, but the graph is valid"
    if case.level is Level.REQUIRED and not case.graph.is_required():
        return 'the level is "required", but the spec does not require these data types, ranks or operators'
    return "\n".join(
        f"run {number}: {line}" if case.later_runs else line
        for number, run in enumerate(case.runs(), 1)
        for line in _wrong_values(run, exact)
    )


def _wrong_values(case: Case, exact: bool) -> Iterator[str]:
    """Yield lines about stored values that disagree with the reference. With `exact`, every bit must agree."""
    for name, right in case.graph.reference_outputs().items():
        stored = (case.expected or {})[name]
        if exact:
            mismatch = compare(name, Expected(stored.values), right, Tolerance(signed_zero=True), _WORDS)
        else:
            mismatch = compare(name, stored, right, case.tolerance, _WORDS)
            if not mismatch and stored.bounds is not None and stored.values.tobytes() != right.tobytes():
                mismatch = compare(name, _with_derived_bounds(case, name), right, case.tolerance, _WORDS)
        if mismatch:
            yield mismatch.message
            for index in mismatch.wrong[1:_MAX_LISTED]:
                location = [int(i) for i in np.unravel_index(index, right.shape)]
                was, should_be = (encode_data(array.flat[index : index + 1])[0] for array in (stored.values, right))
                yield f"{name}{location}: stored {was}, right value {should_be}"


def _with_derived_bounds(case: Case, name: str) -> Expected:
    """Return a stored output with the error bounds that we derive, since the file's own may hide wrong values."""
    stored, derived = (case.expected or {})[name], make_case(case.name or "case", case.graph)
    right = (derived.expected or {})[name]
    with np.errstate(all="ignore"):
        step = type_of(right.values).format.spacing(right.values) if is_float_array(right.values) else 1
        usual = derived.tolerance.value * np.nan_to_num(np.float64(step if derived.tolerance.metric == "ULP" else 1))
    bounds = np.maximum(usual, np.zeros(right.values.shape) if right.bounds is None else right.bounds)
    unspecified = stored.bounds is not None and np.isinf(stored.bounds)
    return replace(stored, bounds=np.where(unspecified, np.inf, bounds))
