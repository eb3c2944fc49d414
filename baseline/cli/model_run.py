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
from ..core.data_types import Array
from ..failures.private_paths import hide_paths_in
from ..failures.session import Session, engine_title
from ..formats.onnx.importing import ImportedModel, import_model
from ..model.diagnosis import Diagnosis, write_json
from ..model.findings import write_findings
from ..model.html import TITLE, write_html
from ..model.inputs import drawn_inputs, given_inputs, read_inputs
from ..model.limits import check_size
from ..model.search import Search
from ..model.store import Store
from ..model.terminal import show
from ..report.templates import page_start
from ..report.terminal import Terminal
from ..support.errors import InputError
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
    model, inputs = _load(job)
    with Store() as store, Worker(job.launch, job.timeout) as worker:
        worker.start()  # now, so that a backend that cannot start costs no reference run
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


def _load(job: Job) -> tuple[ImportedModel, dict[str, Array]]:
    arrays = read_inputs(job.inputs) if job.inputs else {}
    model = import_model(job.path, job.dims, inputs=arrays)
    try:
        check_size(model)
    except InputError as error:
        raise InputError(f"{job.path}: {error}") from None
    return model, given_inputs(model, arrays, job.inputs) if job.inputs else drawn_inputs(model, job.seed)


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
