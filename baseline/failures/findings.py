"""Writing a finding: a fixture, a Markdown report for the engine's issue tracker, and a reproducer."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..backends.protocol import ReplyKind
from ..fixtures.writing import write_fixture
from ..support.errors import InputError
from ..support.files import atomic_binary_file
from ..support.text import printable
from .describing import describe_graph, listed
from .private_paths import hide_paths
from .rerun import rerun_command
from .result import describe_node, detail_of
from .session import Session
from .shrinking.shrinker import fingerprint
from .trial import Trial
from .verdict import Status


@dataclass(frozen=True, slots=True)
class Finding:
    """A confirmed failure that stands for one fault. If it was written, it has a fixture and a rerun command."""

    trial: Trial
    path: Path | None = None
    rerun: str = ""


class FindingWriter:
    """Writes findings to a folder. Files are named for their content, so no earlier finding is ever replaced."""

    def __init__(self, folder: Path, session: Session) -> None:
        self._folder, self._session = folder, session
        self._checkpoint: Path | None = None

    def checkpoint(self, trial: Trial | None) -> None:
        """Save the case that is being shrunk, in case the run is interrupted, and delete the one saved before."""
        previous, self._checkpoint = self._checkpoint, None
        if trial is not None:
            path = self._folder / f"unshrunk-{_name_of(trial)}.json"
            if path == previous or not path.exists():
                write_fixture(path, [trial.case], self._provenance, binary=False)
                self._checkpoint = path
        if previous is not None and previous != self._checkpoint:
            previous.unlink(missing_ok=True)

    def write(self, trial: Trial) -> Finding:
        """Write the files for a confirmed failure."""
        name = _name_of(trial)
        earlier = tuple(replace(case, name=f"{name} earlier {i}") for i, case in enumerate(trial.earlier, 1))
        trial = replace(trial, case=replace(trial.case, name=name), earlier=earlier)
        fixture = self._folder / f"{name}.json"
        if not fixture.exists():
            write_fixture(fixture, [*earlier, trial.case], self._provenance)
        try:
            files = self._reproducer(trial)
            top_level = dict.fromkeys("".join(path.partition("/")[:2]) for path in files)
            steps = [f"`{path}` needs only the engine." for path in top_level]
        except InputError as error:  # the finding is useful without a reproducer
            files, steps = {}, [_fenced([hide_paths(str(error))])]
        steps += ["With webnn-baseline:", _fenced([self._rerun(trial, Path(fixture.name))])]
        report = _markdown(trial, self._session.title, steps)
        write_missing_files(self._folder, files | {f"{name}.md": report.encode(errors="backslashreplace")})
        return Finding(trial, fixture, self._rerun(trial, fixture))

    @property
    def _provenance(self) -> dict[str, Any]:
        return {"generator": "baseline", "exact": True, "engine": self._session.title}

    def _rerun(self, trial: Trial, fixture: Path) -> str:
        return rerun_command(["validate", fixture], self._session.launch, self._session.timeout, trial.verdict.status)

    def _reproducer(self, trial: Trial) -> dict[str, bytes]:
        """Return the files of the backend's own reproducer, by their paths within the folder."""
        if trial.reply.kind is ReplyKind.UNSUPPORTED:
            return {}
        with self._session.fresh_worker() as worker:  # making one may run the engine, and so damage the worker
            made = worker.reproducer([*trial.earlier, trial.case])
        if made is None:
            return {}
        script = {trial.case.name + made.suffix: made.text.encode(errors="backslashreplace")} if made.text else {}
        return script | {f"{trial.case.name}/{path}": content for path, content in made.files.items()}


def write_missing_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files, given by their paths within `folder`, and leave any that exist as they are."""
    for name, content in files.items():
        if not (folder / name).exists():
            with atomic_binary_file(folder / name) as file:
                file.write(content)


def finding_name(operators: Sequence[str], status: Status, content: Iterable[bytes]) -> str:
    """Return a file name made of WebNN operators, the status and a digest, so that it holds none of a user's text."""
    return "-".join([*operators[:4], status, hashlib.sha256(b"".join(content)).hexdigest()[:8]])


def _name_of(trial: Trial) -> str:
    graphs = (run.graph for case in (*trial.earlier, trial.case) for run in case.runs())
    return finding_name(trial.case.graph.operator_names, trial.verdict.status, map(fingerprint, graphs))


def _markdown(trial: Trial, engine: str, steps_to_reproduce: list[str]) -> str:
    """Return the text of a bug report."""
    verdict = trial.verdict
    results = [verdict.message]
    for item in detail_of(trial)["outputs"]:
        start = f", from element {item['start']}" if item["start"] else ""
        results.append(f"\n{item['name']}: {item['type']}{start}")
        results.append(f"  expected {listed(item['expected'], item['size'])}")
        if item["gotType"]:
            results.append(f"  got      {listed(item['got'], item['size'])}")
    problem = verdict.cause if verdict.wrong else "error" if verdict.status is Status.FAIL else verdict.status
    earlier = [_fenced(map(describe_node, case.graph.nodes)) for case in trial.earlier]
    sections = [
        f"# {', '.join(trial.case.graph.operator_names)}: {problem}",
        "## Engine",
        _fenced([engine]),
        "## WebNN graph",
        _fenced(describe_graph(trial)),
        *(["It passes alone, and fails when this has run before it in the same process:"] if earlier else []),
        *earlier,
        "## Result",
        _fenced(results),
        "Expected values are the exact results, rounded once. The allowed error covers any order of evaluation.",
        "## To reproduce",
        *steps_to_reproduce,
    ]
    return "\n\n".join(sections) + "\n"


def _fenced(lines: Iterable[str]) -> str:
    """Return a Markdown code block whose fence is longer than any run of backticks in the text."""
    text = printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
