"""JSON reports: writing one, and reading several back with their shards merged."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from .. import __version__
from ..failures.private_paths import hide_paths_in
from ..failures.result import Result
from ..failures.verdict import STATUSES, is_finding
from ..fixtures.fields import expect, field, inside
from ..fixtures.json_files import read_items
from ..support.errors import InputError, brief
from ..support.files import atomic_text_file
from .run import NO_REPORT, Run

_OPTIONAL = {"message": str, "cause": str, "rerun": str, "known": str, "dataType": str, "rank": int, "detail": dict}
_OPTIONAL |= {"elements": int, "advisory": str, "after": list, "worst": dict}


def write_json(run: Run, path: Path) -> None:
    header: dict[str, Any] = {"summary": run.summary, "baseline": __version__, "backend": run.backend}
    header |= {"engine": hide_paths_in(run.engine), "shards": run.shards, "selection": run.selection}
    header |= {"stopped": run.incomplete, "partial": run.is_partial}
    header |= {"elements": run.elements, "judged": run.judged, "measured": run.measured.encode()}
    with atomic_text_file(path) as file:
        file.write(json.dumps(header)[:-1] + ', "cases": [')
        for i, line in enumerate(run.lines()):
            file.write((",\n" if i else "\n") + line)
        file.write("\n]}\n")


def read_reports(paths: Sequence[Path], stack: ExitStack) -> list[Run]:
    """One run for each report, except that different shards from one backend become one."""
    runs: list[Run] = []
    for path in paths:
        header: dict[str, Any] = {}
        for _ in read_items(path, "cases", header):
            pass
        with inside(str(path)):
            if header.get("cases") is not True or "summary" not in header:
                raise InputError("not a JSON report from baseline validate")
            part = stack.enter_context(Run(field(header, "backend", str, path.stem)))
            part.engine, part.selection = field(header, "engine", dict, {}), field(header, "selection", str, "")
            part.shards, part.is_merged = [str(shard) for shard in field(header, "shards", list, [])], True
            part.is_partial = field(header, "partial", bool, False)
            # Which shards are missing is worked out afresh, so that a partial merge can be completed.
            part.stopped = field(header, "stopped", str, "").partition(NO_REPORT)[0].removesuffix("; ")
        if run := next((run for run in runs if _continues(run, part)), None):
            run.engine, run.stopped = run.engine or part.engine, run.stopped or part.stopped
            run.shards += part.shards
            part.__exit__()
        else:
            runs.append(run := part)
        for i, raw in enumerate(read_items(path, "cases", {})):
            with inside(f"{path}: cases[{i}]"):
                run.add(_decode(raw))
    return runs


def check_holds_no_other_shard(path: Path, run: Run) -> None:
    """As it does after `report --json shard*.json`, where the first shard is taken for the file to write."""
    with ExitStack() as stack:
        try:
            (old,) = read_reports([path], stack)
        except InputError:
            return
        if old.missing_shards and run.shards and not set(old.shards) <= set(run.shards) and _same_split(old, run):
            raise InputError(f"{path}: not overwritten, as it holds shard {', '.join(old.shards)}; is it an input?")


def _same_split(a: Run, b: Run) -> bool:
    return len({shard.partition("/")[2] for shard in a.shards + b.shards}) == 1 and a.backend == b.backend


def _continues(run: Run, part: Run) -> bool:
    # A backend that did not start has not said what it is.
    same_engine = not (run.engine and part.engine) or all(
        run.engine.get(key) == part.engine.get(key) for key in ("name", "version", "settings")
    )
    same_cases = (run.selection, run.is_partial) == (part.selection, part.is_partial) and _same_split(run, part)
    return bool(run.shards and part.shards) and same_cases and same_engine and set(part.shards).isdisjoint(run.shards)


def _decode(raw: Any) -> Result:
    field(expect(raw, dict, "a case"), "name", str)
    for operator in field(raw, "operators", list):
        expect(operator, str, "an operator")
    if field(raw, "status", str) not in STATUSES:
        raise InputError(f"unknown status {brief(raw['status'])}")
    for key, kind in _OPTIONAL.items():
        field(raw, key, kind, None)
    if type(raw.get("judged", 0)) not in (int, float) or not 0 <= raw.get("judged", 0) <= 1:
        raise InputError(f'"judged" must be a number from 0 to 1, not {brief(raw["judged"])}')
    if "worst" in raw and any(type(raw["worst"].get(key)) not in (int, float) for key in ("error", "allowed")):
        raise InputError('"worst" must hold the numbers "error" and "allowed"')
    try:
        json.dumps(raw, allow_nan=False)
    except ValueError:
        raise InputError("it holds a bare NaN or Infinity") from None
    if field(raw, "finding", bool, is_finding(raw["status"]) and "known" not in raw):
        raw["finding"] = True
    return cast(Result, {"message": ""} | raw)
