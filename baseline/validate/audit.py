"""Auditing a fixture file: is it well-formed, and are its expected values right?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.compare import compare
from ..core.errors import InputError
from ..core.spelling import encode_data
from ..fixtures.case import Case
from ..fixtures.fields import inside
from ..fixtures.reading import Entry, read_entries
from ..fixtures.schema import check_case_schema, check_header_schema
from .result import Result

_LISTED = 8  # wrong elements


def audit_file(path: Path) -> Iterator[Result]:
    """Each case as "pass", "fail" or "invalid". Raises InputError, before any case, for an unusable file."""
    header: dict[str, Any] = {}
    for _ in read_entries(path, header):
        pass
    with inside(str(path)):
        check_header_schema(header)
    exact = header.get("provenance", {}).get("exact") is True
    names: set[str] = set()
    for entry in read_entries(path):
        status, message = _audit_entry(entry, exact)
        if entry.name in names and status == "pass":
            status, message = "invalid", "an earlier case in this file has the same name"
        names.add(entry.name)
        yield Result(name=entry.name, operators=entry.operator_names, status=status, message=message, file=str(path))


def _audit_entry(entry: Entry, exact: bool) -> tuple[str, str]:
    try:
        case = entry.decode()
        check_case_schema(entry.raw)
        problem = _problem(case, exact)
    except (InputError, IndexError) as error:
        return "invalid", str(error)
    return "fail" if problem else "pass", problem


def _problem(case: Case, exact: bool) -> str:
    if case.expected is None:
        try:
            case.graph.validate()
        except TypeError:
            return ""
        return "a TypeError is expected, but the graph is valid"
    if case.level == "required" and not case.graph.is_required():
        return 'the level is "required", but the spec does not require these data types, ranks or operators'
    lines = []
    for name, right in case.graph.reference_outputs().items():
        stored = case.expected[name]
        expected, tolerance = (
            (Expected(stored.values), Tolerance(signed_zero=True)) if exact else (stored, case.tolerance)
        )
        if mismatch := compare(name, expected, right, tolerance, ("stored", "right value")):
            lines.append(mismatch.message)
            for index in mismatch.wrong[1:_LISTED]:
                location = [int(i) for i in np.unravel_index(index, right.shape)]
                was, should_be = (encode_data(array.flat[index : index + 1])[0] for array in (stored.values, right))
                lines.append(f"{name}{location}: stored {was}, right value {should_be}")
    return "\n".join(lines)
