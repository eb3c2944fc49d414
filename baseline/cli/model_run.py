"""The work of `baseline model`, from its files to its reports."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from onnx import ModelProto
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from ..backends.catalog import Launch
from ..backends.interface import usable_cores
from ..backends.pool import BLAS_THREADS, affordable_jobs
from ..backends.worker import EXIT_GRACE, Worker
from ..failures.private_paths import hide_paths_in
from ..failures.rerun import rerun_command
from ..failures.session import Session, engine_title
from ..failures.verdict import Status
from ..model.diagnosis import Diagnosis, write_json
from ..model.distance import Arrays
from ..model.engine import run_unknown
from ..model.findings import write_findings
from ..model.html import TITLE, write_html
from ..model.input_files import read_inputs
from ..model.inputs import Given
from ..model.precision.losses import Comparison, compare_conversion
from ..model.search import Search
from ..model.second_opinion import in_onnx_type
from ..model.store import Store
from ..model.terminal import next_steps, show
from ..model.threads import in_background
from ..model.tracing import Traced, trace_model
from ..report.templates import page_start
from ..report.terminal import Terminal
from ..support.allocator import share_one_heap
from ..support.errors import InputError
from ..support.files import open_descriptor
from ..support.overwriting import guard_report
from ..support.text import printable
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
    against: Path | None
    out: Path | None
    json: Path | None
    html: Path | None
    partial: bool
    jobs: int | None


def run(job: Job) -> Diagnosis:
    """Search the model, print the result, and write the findings and reports, also after an interruption."""
    _check_destinations(job)
    share_one_heap()
    terminal = Terminal(to_stderr=any(path and open_descriptor(path) == 1 for path in (job.json, job.html)))
    arrays = read_inputs(job.inputs) if job.inputs else None
    with Store() as store, _workers(job) as (worker, *more_workers):
        traced = _trace_while_starting(job, arrays, worker, more_workers)
        search = Search(*traced, worker, store, job.partial, more_workers)
        diagnosis = search.diagnosis
        try:
            try:
                with terminal.progress() as progress:
                    if job.against:
                        task = progress.add_task("comparing with the original", total=1)
                        diagnosis.comparison = _compare(traced, job.against, worker)
                        progress.remove_task(task)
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
    for purpose, command in next_steps(diagnosis, partial(_command, job)):
        terminal.say(f"\n{purpose}:\n  {printable(command, one_line=True)}")
    return diagnosis


@contextmanager
def _workers(job: Job) -> Iterator[list[Worker]]:
    """Give the backend's workers, which have not started, and leave BLAS only this process's share of the cores."""
    # More than two seldom pay, since the threads that use them share one Python interpreter.
    count = job.jobs or (min(2, affordable_jobs(has_large_tensors=True)) if job.launch.runs_on_cpu else 1)
    with ExitStack() as stack:
        if BLAS_THREADS not in os.environ:  # idle BLAS threads spin, and would take the cores from the workers
            stack.enter_context(threadpool_limits(max(1, usable_cores() // max(2, count))))
        workers = [stack.enter_context(Worker(job.launch, job.timeout)) for _ in range(count)]
        yield workers
        for closing in [in_background(partial(worker.close, EXIT_GRACE)) for worker in workers]:
            closing.result()


def _trace_while_starting(job: Job, arrays: Given | None, worker: Worker, more_workers: Sequence[Worker]) -> Traced:
    """Import the model, and start the workers in the meantime. Raises InputError if either fails."""
    starting, *more = (in_background(each.start) for each in (worker, *more_workers))

    def on_backend(model: ModelProto, inputs: Arrays) -> Arrays | None:
        starting.result()
        return run_unknown(worker, model, inputs)

    traced = trace_model(job.path, job.dims, arrays, job.seed, on_backend)
    for each in (starting, *more):
        each.result()
    return traced


def _compare(converted: Traced, path: Path, worker: Worker) -> Comparison:
    """Compare the model with the original that it was converted from, on the same inputs."""
    model, inputs = converted
    arrays = {name: in_onnx_type(model.values[name], array) for name, array in inputs.items()}
    try:
        original = trace_model(path, arrays=arrays, backend=partial(run_unknown, worker))
    except InputError as error:
        raise InputError(f"--against, which gets the converted model's inputs: {error}") from None
    try:
        return compare_conversion(converted, original)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _command(job: Job, more: Sequence[str]) -> str:
    """Return the command that runs the same model on the same inputs and backend, with more arguments."""
    arguments: list[str | Path] = ["model", job.path]
    if job.inputs:
        arguments += ["--inputs", job.inputs]
    elif job.seed:
        arguments.append(f"--seed={job.seed}")
    arguments += [f"--dim={name}={size}" for name, size in job.dims.items()]
    return rerun_command([*arguments, *more], job.launch, job.timeout, Status.FAIL, partial=job.partial)


def _check_destinations(job: Job) -> None:
    options.check_outputs(
        [job.json, job.html, job.out and job.out / "finding.json"], [job.path, job.inputs, job.against]
    )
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
    about |= {"against": job.against.name} if job.against else {}
    report = diagnosis.report(hide_paths_in({**about, **source}))
    try:
        if job.json:
            write_json(report, job.json)
    finally:
        if job.html:
            steps = next_steps(diagnosis, partial(_command, job))
            write_html(diagnosis, report, engine_title(job.launch.title, worker.engine), steps, job.html)
