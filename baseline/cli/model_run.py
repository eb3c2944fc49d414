"""The work of `baseline model`, from its files to its reports."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from rich.progress import Progress

from ..backends.catalog import Launch
from ..backends.worker import Worker
from ..failures.private_paths import hide_paths_in
from ..failures.session import Session, engine_title
from ..model.diagnosis import Diagnosis, write_json
from ..model.engine import run_unknown
from ..model.findings import write_findings
from ..model.html import TITLE, write_html
from ..model.input_files import read_inputs
from ..model.search import Search
from ..model.store import Store
from ..model.terminal import show
from ..model.tracing import trace_model
from ..report.templates import page_start
from ..report.terminal import Terminal
from ..support.files import open_descriptor
from ..support.overwriting import guard_report
from . import options

Item = TypeVar("Item")

_JSON_START = re.compile(r'\{\s*"summary":\s*\{[^{}]*\},\s*"baseline":\s*"[^"]*",\s*"model":')


@dataclass(frozen=True, slots=True)
class Job:
    """The arguments of one `baseline model` command."""

    path: Path
    launch: Launch
    timeout: float
    inputs: Path | None
    dims: Mapping[str, int]
    seed: int
    out: Path | None
    json: Path | None
    html: Path | None
    partial: bool


def run(job: Job) -> Diagnosis:
    """Search the model, print the result, and write the findings and reports, also after an interruption."""
    _check_destinations(job)
    terminal = Terminal(to_stderr=any(path and open_descriptor(path) == 1 for path in (job.json, job.html)))
    arrays = read_inputs(job.inputs) if job.inputs else None
    with Store() as store, Worker(job.launch, job.timeout) as worker:
        worker.start()  # now, so that a backend that cannot start costs no reference run
        model, inputs = trace_model(job.path, job.dims, arrays, job.seed, partial(run_unknown, worker))
        search = Search(model, inputs, worker, store, job.partial)
        diagnosis = search.diagnosis
        try:
            try:
                with terminal.progress() as progress:
                    search.run(partial(_with_progress, progress, diagnosis))
            finally:
                if diagnosis.alone:
                    show(diagnosis, engine_title(job.launch.title, worker.engine), terminal)
            if job.out:
                with Session(job.launch, job.timeout) as session, terminal.progress() as progress:
                    write_findings(search, session, job.out, terminal, partial(_with_progress, progress, diagnosis))
        finally:
            if diagnosis.alone:
                _write_reports(job, diagnosis, worker)
    return diagnosis


def _check_destinations(job: Job) -> None:
    options.check_outputs([job.json, job.html, job.out and job.out / "finding.json"], [job.path, job.inputs])
    for option, path, start in (("--json", job.json, _JSON_START), ("--html", job.html, page_start(TITLE))):
        if path:
            guard_report(path, start, f"baseline model {option}")


def _with_progress(progress: Progress, diagnosis: Diagnosis, items: Sequence[Item], description: str) -> Iterator[Item]:
    task = progress.add_task(description, total=len(items))
    for item in items:
        yield item
        progress.update(task, advance=1, description=f"{description}: {len(diagnosis.blamed)} blamed")
    progress.remove_task(task)


def _write_reports(job: Job, diagnosis: Diagnosis, worker: Worker) -> None:
    about = {"model": job.path.name, "backend": job.launch.title, "engine": worker.engine, "dims": diagnosis.model.dims}
    source = {"inputs": job.inputs.name} if job.inputs else {"seed": job.seed}
    report = diagnosis.report(hide_paths_in({**about, **source}))
    try:
        if job.json:
            write_json(report, job.json)
    finally:
        if job.html:
            write_html(diagnosis, report, engine_title(job.launch.title, worker.engine), job.html)
