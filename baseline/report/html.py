"""One self-contained page for one or several runs. The page's own script draws it from embedded JSON."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..core.data_types import DATA_TYPES
from ..fixtures.replacing import replacing
from ..fixtures.writing import dumps
from ..ops import OPERATORS
from ..validate.verdict import STATUSES
from .measured import BEHAVIOUR_COLUMNS
from .run import Run, judged_share

_ROW = ("name", "operators", "status", "dataType", "rank", "level", "cause", "known", "judged")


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
        "stopped": run.shortfall,
        "judged": judged_share(run),
        "measured": [table for table in tables if len(table) > 1],
    }


def write_html(runs: Sequence[Run], path: Path) -> None:
    page, style, script = (
        files(__package__).joinpath("page", name).read_text(encoding="utf-8")
        for name in ("report.html", "report.css", "report.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head, tail = page.replace("{{style}}", style).replace("{{digest}}", digest).split("{{data}}")
    about = {
        "runs": [_about(run) for run in runs],
        "statuses": STATUSES,
        "dataTypes": DATA_TYPES,
        "extensions": [name for name, operator in OPERATORS.items() if operator.is_extension],
        "columns": _ROW,
    }
    with replacing(path) as file:
        file.write(f'{head}<script type="application/json" id="about">{_embedded(about)}</script>\n')
        for i, run in enumerate(runs):
            file.write(f'<script type="text/plain" id="rows-{i}">')
            for result in run.results():
                file.write(_embedded([result.get(key) for key in _ROW]) + "\n")
            # One line a case, parsed only when that case is opened.
            file.write(f'</script>\n<script type="text/plain" id="details-{i}">')
            for result in run.results():
                shown = {key: result.get(key) for key in ("message", "rerun", "detail")}
                file.write((_embedded(shown) if result["message"] else "") + "\n")
            file.write("</script>\n")
        file.write(tail.replace("{{script}}", script))
