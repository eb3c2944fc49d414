"""Handing a finding over: a fixture, a report for the engine's tracker, and a reproducer."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..backends.protocol import ReplyKind
from ..backends.worker import Worker
from ..fixtures.writing import write_fixture
from ..report.run import engine_title
from ..support.errors import InputError
from ..support.files import atomic_binary_file
from ..support.shell import command_line
from ..support.text import printable
from .private_paths import hide_paths
from .result import describe_node, detail_of
from .session import Bench
from .shrinking.shrinker import fingerprint
from .trial import Failure
from .verdict import Status


class Folder:
    """Files are named for their content, so a later run never replaces what an earlier one found."""

    def __init__(self, path: Path, bench: Bench, announce: Callable[[Failure, Path, str], None]) -> None:
        self._path, self._bench, self._announce = path, bench, announce
        self._held: Path | None = None

    def hold(self, failure: Failure | None) -> None:
        previous, self._held = self._held, None
        if failure is not None:
            path = self._path / f"unshrunk-{stem_of(failure)}.json"
            if path == previous or not path.exists():
                write_fixture(path, [failure.case], self._provenance, binary=False)
                self._held = path
        if previous is not None and previous != self._held:
            previous.unlink(missing_ok=True)

    def keep(self, failure: Failure) -> None:
        stem = stem_of(failure)
        earlier = tuple(replace(case, name=f"{stem} earlier {i}") for i, case in enumerate(failure.earlier, 1))
        failure = replace(failure, case=replace(failure.case, name=stem), earlier=earlier)
        fixture = self._path / f"{stem}.json"
        if not fixture.exists():
            write_fixture(fixture, [*earlier, failure.case], self._provenance)
        try:
            files, trouble = self._reproducer(stem, failure), ""
        except InputError as error:  # the finding stands without it
            files, trouble = {}, hide_paths(str(error))
        files[f"{stem}.md"] = self._report(failure, fixture.name, _top_level(files), trouble).encode(
            errors="backslashreplace"
        )
        for name, content in files.items():
            if not (self._path / name).exists():
                with atomic_binary_file(self._path / name) as file:
                    file.write(content)
        self._announce(failure, fixture, self._rerun(failure, str(fixture)))

    @property
    def _engine(self) -> str:
        return engine_title(self._bench.launch.title, self._bench.worker.engine)

    @property
    def _provenance(self) -> dict[str, Any]:
        return {"generator": "baseline", "exact": True, "engine": self._engine}

    def _rerun(self, failure: Failure, fixture: str) -> str:
        strict = ["--strict"] * (failure.verdict.status is Status.DIFFERS)
        return command_line(["baseline", "validate", fixture, *self._bench.launch.options, *strict])

    def _reproducer(self, stem: str, failure: Failure) -> dict[str, bytes]:
        """Its files, by their paths within the folder."""
        if failure.reply.kind is ReplyKind.UNSUPPORTED:
            return {}
        with Worker(self._bench.launch) as worker:  # making one may run the engine, and so spoil it
            made = worker.reproducer([*failure.earlier, failure.case])
        if made is None:
            return {}
        script = {stem + made.suffix: made.text.encode(errors="backslashreplace")} if made.text else {}
        return script | {f"{stem}/{path}": content for path, content in made.files.items()}

    def _report(self, failure: Failure, fixture: str, reproducers: list[str], trouble: str) -> str:
        detail = detail_of_failure(failure)
        results = [failure.verdict.message]
        for item in detail["outputs"]:
            start = f", from element {item['start']}" if item["start"] else ""
            results.append(f"\n{item['name']}: {item['type']}{start}")
            results.append(f"  expected {_listed(item['expected'], item['size'])}")
            results += [f"  got      {_listed(item['got'], item['size'])}"] * bool(item["gotType"])
        status = failure.verdict.status
        what = failure.verdict.cause if failure.verdict.wrong else "error" if status is Status.FAIL else status
        earlier = [_fenced(list(map(describe_node, case.graph.nodes))) for case in failure.earlier]
        sections = [
            f"# {', '.join(failure.case.graph.operator_names)}: {what}",
            "## Engine",
            _fenced([self._engine]),
            "## WebNN graph",
            _fenced(describe_graph(detail)),
            *(["It passes alone, and fails when this has run before it in the same process:"] if earlier else []),
            *earlier,
            "## Result",
            _fenced(results),
            "Expected values are the exact results, rounded once. The allowance covers any order of evaluation.",
            "## To reproduce",
            *(f"`{name}` needs only the engine." for name in reproducers),
            *([_fenced([trouble])] if trouble else []),
            "With webnn-baseline:",
            _fenced([self._rerun(failure, fixture)]),
        ]
        return "\n\n".join(sections) + "\n"


def detail_of_failure(failure: Failure) -> dict[str, Any]:
    return detail_of(failure.case.runs()[failure.verdict.run], failure.reply, failure.verdict)


def describe_graph(detail: Mapping[str, Any]) -> list[str]:
    inputs = [f"{item['name']}: {item['type']} = {_listed(item['values'], item['size'])}" for item in detail["inputs"]]
    return [*inputs, *detail["graph"]]


def stem_of(failure: Failure) -> str:
    """Made of operator names and a digest: nothing of a user's text reaches a file name."""
    digest = hashlib.sha256()
    for run in (run for case in (*failure.earlier, failure.case) for run in case.runs()):
        digest.update(fingerprint(run.graph))
    return "-".join([*failure.case.graph.operator_names[:4], failure.verdict.status, digest.hexdigest()[:8]])


def _top_level(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys("".join(path.partition("/")[:2]) for path in paths))


def _listed(values: list[Any], size: int) -> str:
    return "[" + ", ".join(map(str, values + ["..."] * (size > len(values)))) + "]"


def _fenced(lines: list[str]) -> str:
    text = printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
