"""Handing a finding over: a fixture, a report for the engine's tracker, and a reproducer."""

import hashlib
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..backends.catalog import Launch
from ..backends.protocol import ReplyKind
from ..backends.worker import Worker
from ..fixtures.case import encode_case
from ..fixtures.writing import dumps, replacing, write_fixture
from ..report.run import engine_title
from ..report.text import printable
from ..validate.result import detail_of
from .shrink import Failure


class Folder:
    """Files are named for their content, so a later run never replaces what an earlier one found."""

    def __init__(
        self,
        path: Path,
        launch: Launch,
        engine: Callable[[], Mapping[str, Any]],
        announce: Callable[[Failure, Path, str], None],
    ) -> None:
        self._path, self._launch, self._engine, self._announce = path, launch, engine, announce
        self._held: Path | None = None

    def hold(self, failure: Failure | None) -> None:
        previous, self._held = self._held, None
        if failure is not None:
            path = self._path / f"unshrunk-{_stem(failure)}.json"
            if path == previous or not path.exists():
                self._write_fixture(path, failure)
                self._held = path
        if previous is not None and previous != self._held:
            previous.unlink(missing_ok=True)

    def keep(self, failure: Failure) -> None:
        stem = _stem(failure)
        failure = replace(failure, case=replace(failure.case, name=stem))
        fixture = self._path / f"{stem}.json"
        strict = ["--strict"] * (failure.verdict.status == "differs")
        rerun = shlex.join(["baseline", "validate", str(fixture), *self._launch.options, *strict])
        if not fixture.exists():
            self._write_fixture(fixture, failure)
        texts = self._reproducer(failure)
        texts[".md"] = self._report(failure, fixture.name, [stem + suffix for suffix in texts])
        for suffix, text in texts.items():
            if not fixture.with_suffix(suffix).exists():
                with replacing(fixture.with_suffix(suffix)) as file:
                    file.write(text)
        self._announce(failure, fixture, rerun)

    def _write_fixture(self, path: Path, failure: Failure) -> None:
        provenance = {
            "generator": "baseline",
            "exact": True,
            "engine": engine_title(self._launch.title, self._engine()),
        }
        write_fixture(path, [encode_case(failure.case)], provenance)

    def _reproducer(self, failure: Failure) -> dict[str, str]:
        if failure.reply.kind is ReplyKind.UNSUPPORTED:
            return {}
        with Worker(self._launch) as worker:
            made = worker.reproducer([failure.case])
        return {made.suffix: made.text} if made else {}

    def _report(self, failure: Failure, fixture: str, reproducers: list[str]) -> str:
        detail = detail_of(failure.case, failure.reply, failure.verdict)
        results = [failure.verdict.message]
        for item in detail["outputs"]:
            results.append(
                f"\n{item['name']}: {item['type']}" + (f", from element {item['start']}" if item["start"] else "")
            )
            results.append(f"  expected {_listed(item['expected'], item['size'])}")
            results += [f"  got      {_listed(item['got'], item['size'])}"] * bool(item["gotType"])
        what = (
            failure.verdict.cause
            if failure.verdict.wrong
            else {"fail": "error"}.get(failure.verdict.status, failure.verdict.status)
        )
        rerun = shlex.join(["baseline", "validate", fixture, *self._launch.options])
        sections = [
            f"# {', '.join(failure.case.graph.operator_names)}: {what}",
            "## Engine",
            _fenced([engine_title(self._launch.title, self._engine())]),
            "## WebNN graph",
            _fenced(describe_graph(detail)),
            "## Result",
            _fenced(results),
            "Expected values are the exact results, rounded once. The allowance covers any order of evaluation.",
            "## To reproduce",
            *(f"`{name}` needs only the engine." for name in reproducers),
            "With webnn-baseline:",
            _fenced([rerun]),
        ]
        return "\n\n".join(sections) + "\n"


def describe_graph(detail: Mapping[str, Any]) -> list[str]:
    inputs = [f"{item['name']}: {item['type']} = {_listed(item['values'], item['size'])}" for item in detail["inputs"]]
    return [*inputs, *detail["graph"]]


def _stem(failure: Failure) -> str:
    """Made of operator names and a digest: nothing of a user's text reaches a file name."""
    digest = hashlib.sha256(dumps(encode_case(failure.case)["graph"]).encode()).hexdigest()[:8]
    return "-".join([*failure.case.graph.operator_names[:4], failure.verdict.status, digest])


def _listed(values: list[Any], size: int) -> str:
    return "[" + ", ".join(map(str, values + ["..."] * (size > len(values)))) + "]"


def _fenced(lines: list[str]) -> str:
    text = printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
