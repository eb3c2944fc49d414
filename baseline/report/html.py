"""One self-contained page for one or several runs. The page's own script draws it from embedded JSON."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..core.data_types import DATA_TYPES
from ..failures.verdict import STATUSES
from ..fixtures.writing import dumps
from ..ops import OPERATORS
from ..support.files import atomic_text_file
from .causes import SEVERITY, key_of
from .measured import BEHAVIOUR_COLUMNS
from .run import Run, judged_share

_ROW = ("name", "operators", "status", "dataType", "rank", "level", "known", "judged")
_SCRIPTS = ("elements", "data", "view", "matrix", "values", "cases", "main")


def _embedded(value: Any) -> str:
    return dumps(value).replace("<", "\\u003c")  # so that no text can end its script element


def _about(run: Run) -> dict[str, Any]:
    tables: list[list[Sequence[str]]] = [
        [BEHAVIOUR_COLUMNS, *run.measured.behaviour_rows()],
        [("operator", "worst error of allowed, ULP"), *run.measured.worst_errors().items()],
    ]
    return {
        "title": run.title,
        "backend": run.backend,
        "scope": run.scope,
        "groups": [
            {"status": group.key.status, "isNew": group.key.is_finding, "isKnown": group.key.is_known}
            | {"count": group.count, "subjects": group.named_subjects, "title": group.title}
            | {"hints": run.causes.hints(group)}
            for group in run.causes.groups()
        ],
        "stopped": run.shortfall,
        "judged": judged_share(run),
        "measured": [table for table in tables if len(table) > 1],
    }


def write_html(runs: Sequence[Run], path: Path) -> None:
    page, style, *parts = (
        files(__package__).joinpath("page", name).read_text(encoding="utf-8")
        for name in ("report.html", "report.css", *(f"{name}.js" for name in _SCRIPTS))
    )
    script = "\n".join(['"use strict";', *parts])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head, tail = page.replace("{{style}}", style).replace("{{digest}}", digest).split("{{data}}")
    about = {
        "runs": [_about(run) for run in runs],
        "statuses": STATUSES,
        "severity": SEVERITY,
        "dataTypes": DATA_TYPES,
        "extensions": [name for name, operator in OPERATORS.items() if operator.is_extension],
        "columns": [*_ROW, "group"],
    }
    with atomic_text_file(path) as file:
        file.write(f'{head}<script type="application/json" id="about">{_embedded(about)}</script>\n')
        for i, run in enumerate(runs):
            file.write(f'<script type="text/plain" id="rows-{i}">')
            groups = {group.key: index for index, group in enumerate(run.causes.groups())}
            for result in run.results():
                file.write(_embedded([*map(result.get, _ROW), groups[key_of(result)]]) + "\n")
            # One line a case, parsed only when that case is opened or searched.
            file.write(f'</script>\n<script type="text/plain" id="details-{i}">')
            for result in run.results():
                shown = {key: result.get(key) for key in ("message", "rerun", "detail")}
                file.write((_embedded(shown) if result["message"] else "") + "\n")
            file.write("</script>\n")
        file.write(tail.replace("{{script}}", script))
