"""The HTML report of one or more `validate` runs. Its script draws the page from JSON that is embedded in it."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core.data_types import DATA_TYPES
from ..failures.verdict import SEVERITY, STATUSES
from ..ops import OPERATORS
from .measured import BEHAVIOUR_COLUMNS, WORST_ERROR_COLUMN
from .open_points import OPEN_POINTS
from .run import Run, describe_judged
from .templates import package_text, write_page

TITLE = "WebNN conformance report"
_COLUMNS = ("name", "operators", "status", "dataType", "rank", "level", "known", "judged")
_DETAILS = ("message", "rerun", "detail", "shrunk", "ran", "advisory", "elements", "worst")
_SCRIPTS = ("elements", "data", "view", "matrix", "values", "cases", "main")


def write_html(runs: Sequence[Run], path: Path) -> None:
    """Write one self-contained page that shows the runs side by side."""
    script = "\n".join(['"use strict";', *(package_text(f"report/page/{name}.js") for name in _SCRIPTS)])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    about = {
        "runs": [_about(run) for run in runs],
        "statuses": STATUSES,
        "severity": SEVERITY,
        "dataTypes": DATA_TYPES,
        "extensions": [name for name, operator in OPERATORS.items() if operator.is_extension],
        "openPoints": OPEN_POINTS,
        "columns": [*_COLUMNS, "group"],
    }
    data = [_data(run) for run in runs]
    write_page("report/page/report.html", path, TITLE, script=script, script_digest=digest, about=about, runs=data)


def _about(run: Run) -> dict[str, Any]:
    """Return what the page shows of a run as a whole."""
    tables: list[list[Sequence[str]]] = [
        [BEHAVIOUR_COLUMNS, *run.measured.behaviour_rows()],
        [("operator", WORST_ERROR_COLUMN), *run.measured.worst_errors().items()],
    ]
    return {
        "title": run.title,
        "scope": run.scope,
        "groups": [
            {"status": group.key.status, "isNew": group.key.is_finding, "isKnown": group.key.is_known}
            | {"count": group.count, "subjects": group.named_subjects, "title": group.title}
            | {"hints": run.causes.hints(group)}
            for group in run.causes.groups()
        ],
        "stopped": run.why_not_a_pass,
        "judged": describe_judged(run.judged, run.elements),
        "measured": [table for table in tables if len(table) > 1],
    }


def _data(run: Run) -> dict[str, Any]:
    """Return the cases of a run, as iterators that the template consumes in this order."""
    rows = ([*map(result.get, _COLUMNS), run.causes.index_of(result)] for result in run.results())
    lines: dict[str, int] = {}
    return {"rows": rows, "details": _details(run, lines), "lines": lines}


def _details(run: Run, lines: dict[str, int]) -> Iterator[dict[str, Any]]:
    """Yield what each case shows when it is opened.

    Many cases share the lines that say what they ran, so each line is added to `lines` once and given by its index.
    """
    for result in run.results():
        details: dict[str, Any] = {key: result.get(key) for key in _DETAILS}
        details["ran"] = [lines.setdefault(line, len(lines)) for line in details["ran"] or ()]
        yield {key: value for key, value in details.items() if value}
