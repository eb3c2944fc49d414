"""Writing JSON reports, and reading them back with their shards merged."""

import json
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, cast

from .. import __version__
from ..failures.describing import describe_detail, elements_in
from ..failures.private_paths import hide_paths, hide_paths_in
from ..failures.result import Result
from ..failures.verdict import CRASHES, DECLINED, STATUSES, Status, Symptom, is_finding
from ..fixtures.fields import expect, field, inside
from ..fixtures.json_files import read_items
from ..support.errors import InputError, brief
from ..support.files import atomic_text_file, is_stream
from ..support.overwriting import guard_overwrite
from .run import NO_REPORT, Run

_OPTIONAL = {"message": str, "cause": str, "rerun": str, "known": str, "dataType": str, "rank": int, "detail": dict}
_OPTIONAL |= {"elements": int, "advisory": str, "after": list, "worst": dict}
_OPTIONAL |= {"symptom": str, "headline": str, "subject": str, "shrunk": dict}
_OLD_PREFIX = re.compile(r"^(run \d+ of \d+|declined, which .*? does not record): ")


def write_json(run: Run, path: Path) -> None:
    """Write a run as a JSON object, with one line for each case."""
    header: dict[str, Any] = {"summary": run.summary, "baseline": __version__, "backend": run.backend}
    header |= {"engine": hide_paths_in(run.engine), "shards": run.shards, "selection": run.selection}
    header |= {"selectedBy": run.selected_by, "available": run.available}
    header |= {"stopped": run.incomplete, "stopReason": hide_paths(run.stopped), "partial": run.is_partial}
    header |= {"elements": run.elements, "judged": run.judged, "measured": run.measured.encode()}
    with atomic_text_file(path) as file:
        file.write(json.dumps(header)[:-1] + ', "cases": [')
        for i, line in enumerate(run.lines()):
            file.write((",\n" if i else "\n") + line)
        file.write("\n]}\n")


def read_reports(paths: Sequence[Path], stack: ExitStack) -> list[Run]:
    """Return a run for each report, with the shards of one run merged. `stack` closes the runs."""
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
            part.selected_by, part.available = field(header, "selectedBy", str, ""), field(header, "available", int, 0)
            # "stopped" also names missing shards, which this merge may supply. Older reports have nothing else.
            old_reason = field(header, "stopped", str, "").partition(NO_REPORT)[0].removesuffix("; ")
            part.stopped = field(header, "stopReason", str, old_reason)
        if run := next((run for run in runs if _belongs_to(run, part)), None):
            run.engine, run.stopped = run.engine or part.engine, run.stopped or part.stopped
            run.shards += part.shards
            part.__exit__()
        else:
            runs.append(run := part)
        for i, raw in enumerate(read_items(path, "cases", {})):
            with inside(f"{path}: cases[{i}]"):
                result = _decode(raw)
            if "stopReason" not in header:
                _add_missing_members(result)
            run.add(result)
    return runs


def guard_shard(path: Path, merged: Run) -> None:
    """Raise InputError if `path` holds a shard that `merged` lacks.

    That happens with `report --json shard*.json`, where the first shard is taken for the file to write.
    """

    def objection(path: Path) -> str | None:
        with ExitStack() as stack, suppress(InputError):
            for old in () if is_stream(path) else read_reports([path], stack):
                would_be_lost = old.missing_shards and set(old.shards) - set(merged.shards)
                if would_be_lost and merged.shards and _same_split(old, merged):
                    return f"it holds shard {', '.join(old.shards)}; is it an input?"
        return None

    guard_overwrite(path, objection)


def _same_split(a: Run, b: Run) -> bool:
    """Return whether two runs have the same backend and were split into the same number of shards."""
    return len({shard.partition("/")[2] for shard in a.shards + b.shards}) == 1 and a.backend == b.backend


def _belongs_to(run: Run, part: Run) -> bool:
    """Return whether `part` holds other shards of the same run as `run`."""
    # A backend that did not start has not said what it is.
    same_engine = not (run.engine and part.engine) or all(
        run.engine.get(key) == part.engine.get(key) for key in ("name", "version", "settings")
    )
    same_cases = (run.selection, run.is_partial) == (part.selection, part.is_partial) and _same_split(run, part)
    return bool(run.shards and part.shards) and same_cases and same_engine and set(part.shards).isdisjoint(run.shards)


def _decode(raw: Any) -> Result:
    """Return a case of a JSON report as a result, or raise InputError if it is malformed."""
    field(expect(raw, dict, "a case"), "name", str)
    field(raw, "operators", list)
    if field(raw, "status", str) not in STATUSES:
        raise InputError(f"unknown status {brief(raw['status'])}")
    _check_members(raw)
    if "shrunk" in raw:
        with inside("shrunk"):
            for key, kind in (("operators", list), ("message", str)):
                field(raw["shrunk"], key, kind)
            _check_members(raw["shrunk"])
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


def _check_members(raw: dict[str, Any]) -> None:
    """Raise InputError if an optional member of a case, or of what it was shrunk to, is malformed."""
    for key, kind in _OPTIONAL.items():
        field(raw, key, kind, None)
    for key in ("operators", "options", "traits", "ran"):
        for text in field(raw, key, list, []):
            expect(text, str, f'an item of "{key}"')
    if raw.get("symptom", Symptom.NONE) not in list(Symptom):
        raise InputError(f"unknown symptom {brief(raw['symptom'])}")
    try:
        "".join(describe_detail(detail := raw.get("detail", {})))
        elements_in(detail)
    except (TypeError, KeyError):
        raise InputError('"detail" is malformed') from None


def _add_missing_members(result: Result) -> None:
    """Infer the members that the first released version did not write, from the case's name and message."""
    first_word = result["name"].partition(" ")[0]
    if len(result["operators"]) > 1 and first_word in result["operators"]:
        result["subject"] = first_word
    has_error_message = result["status"] not in (Status.FAIL, Status.DIFFERS) or ": " in result.get("cause", "")
    if result["status"] != Status.PASS and has_error_message and not result.keys() & {"elements", "wrongValues"}:
        result["symptom"] = Symptom.DECLINED if result["status"] in DECLINED else Symptom.ERROR
        result["headline"] = _OLD_PREFIX.sub("", result["message"].partition("\n")[0])[:600]
        if result["status"] in CRASHES:
            result["symptom"] = Symptom.CRASH
    elif result["status"] != Status.PASS:
        result["symptom"] = Symptom.WRONG_VALUES if result.get("wrongValues") else Symptom.WRONG_OUTPUT
