"""The HTML report of one or more `validate` runs. Its script draws the page from JSON that is embedded in it."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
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
_COLUMNS = ("operators", "status", "dataType", "rank", "level", "known", "judged")
_DETAILS = ("message", "rerun", "detail", "shrunk", "advisory", "elements", "worst")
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
        "columns": [*_COLUMNS, "isShrunk", "group"],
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
    """Return the cases of a run, as iterators that the template must consume before it writes "shared".

    Many cases have the same columns, or the same lines about what they ran. Such a text is stored once, in "shared".
    """
    shared: dict[str, int] = {}

    def index_of(text: str) -> int:
        return shared.setdefault(text, len(shared))

    return {"rows": _rows(run, index_of), "details": _details(run, index_of), "shared": shared}


def _rows(run: Run, index_of: Callable[[str], int]) -> Iterator[tuple[str, int]]:
    """Yield each case's name, and the index of the JSON text of its columns."""
    for result in run.results():
        columns = [*map(result.get, _COLUMNS), "shrunk" in result, run.causes.index_of(result)]
        yield result["name"], index_of(json.dumps(columns))


def _details(run: Run, index_of: Callable[[str], int]) -> Iterator[dict[str, Any]]:
    """Yield what each case shows when it is opened."""
    for result in run.results():
        details = {key: result.get(key) for key in _DETAILS} | {"ran": list(map(index_of, result.get("ran", ())))}
        yield {key: value for key, value in details.items() if value}
