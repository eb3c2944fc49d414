"""The command `baseline validate`."""

import signal
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from ..backends.catalog import choose_launch
from ..report.destinations import Destinations
from ..report.run import NOTHING_RAN, Run
from ..report.terminal import Terminal
from ..support.errors import InputError, brief
from ..support.text import counted
from ..validate.expectations import Expectations, describe_unmatched
from ..validate.parallel import run_all
from ..validate.runner import Runner
from ..validate.selection import Selection
from . import options
from .commands import next_commands
from .selecting import describe_filters, selection_of, selection_options


@click.command()
@options.backend_options
@options.python_option
@selection_options
@options.report_options
@click.option("--expect", type=options.FILE, metavar="FILE", help="A file of known failures, which do not count.")
@click.option("--update-expect", is_flag=True, help="Write or update the --expect file, keeping its reasons.")
@click.option("--strict", is_flag=True, help="Also fail for differences that the spec allows.")
@options.jobs_option
@click.option("--verbose", "-v", is_flag=True, help="Also list every case that does not pass, and show tables.")
def validate(
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    timeout: float,
    python: str | None,
    json_path: Path | None,
    junit_path: Path | None,
    html_path: Path | None,
    expect: Path | None,
    update_expect: bool,
    strict: bool,
    jobs: int | None,
    verbose: bool,
    **chosen: Any,
) -> None:
    """Run fixtures on a backend. With no PATH and no --suite, run the core suite."""
    if update_expect and expect is None:
        raise InputError("--update-expect needs --expect FILE")
    selection = selection_of(chosen)
    options.check_outputs([json_path, junit_path, html_path], [*selection.files, expect])
    if update_expect:
        options.check_outputs([expect], selection.files)
    reports = Destinations(json_path, junit_path, html_path)
    expectations = Expectations(expect, strict=strict, updating=update_expect)
    survey = selection.survey(expectations.notice)
    terminal = Terminal(verbose or bool(selection.names), to_stderr=reports.takes_standard_output)
    stop: BaseException | None = None

    with Run(backend or command or "") as run:
        run.shards = ["{}/{}".format(*selection.shard)] if selection.shard[1] > 1 else []
        run.selected_by, run.available = describe_filters(chosen), survey.available
        run.selection, run.is_partial = survey.digest, selection.partial
        try:
            launch = choose_launch(backend, command, settings, chosen["only"], python)
            runner = Runner(launch, timeout, expectations, partial=chosen["partial"])
            run.engine = runner.session.engine
            with runner, ExitStack() as stack, terminal.progress() as progress:
                if (narrowed := runner.narrow(selection)) is not selection:
                    has_more_suites = narrowed.suites != selection.suites
                    selection, survey = narrowed, narrowed.survey()
                    run.available = survey.available if has_more_suites else run.available
                    run.selection, run.is_partial = survey.digest, selection.partial
                task = progress.add_task("validating", total=survey.total)
                for result in stack.enter_context(closing(run_all(runner, selection, survey.total, jobs))):
                    expectations.apply(result)
                    run.add(result)
                    terminal.result(result, in_full=bool(selection.names))
                    progress.advance(task)
            if run.findings and not selection.names:  # a rerun must be quick, and shrinking starts two more workers
                stop = _shrink_examples(run, runner, selection, terminal)
        except (KeyboardInterrupt, InputError, MemoryError) as error:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not lose the reports
            stop = error
            run.stopped = "out of memory" if isinstance(error, MemoryError) else str(error) or "interrupted"
        try:
            reports.write([run])
        finally:
            if run.summary.total():
                terminal.summary(run, by_operator=verbose, with_causes=not selection.names)
    if stop is not None:
        raise stop
    whole_run = selection.is_whole and not chosen["paths"] and not chosen["suites"]
    _finish_expectations(expectations, selection, terminal, verbose, whole_run)
    was_core_alone = not (chosen["paths"] or chosen["suites"] or run.selected_by or run.shards or run.nothing_ran)
    terminal.next_step(run, next_commands(json_path), was_core_alone=was_core_alone)
    if run.nothing_ran and not run.findings:
        raise InputError(NOTHING_RAN)
    options.finish(found=run.findings > 0)


def _shrink_examples(run: Run, runner: Runner, selection: Selection, terminal: Terminal) -> BaseException | None:
    """Shrink the example of each cause. An interrupt is returned and not raised, since the run itself is complete."""
    from ..report.examples import shrink_examples  # a run without findings need not load the shrinker

    try:
        with terminal.progress() as progress:
            progress.add_task("shrinking examples", total=None)
            launch, timeout = runner.session.launch, runner.session.timeout
            shrink_examples(run, launch, timeout, lambda x: selection.find(x["name"], x["file"]).decode())
    except KeyboardInterrupt as interrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return interrupt
    return None


def _finish_expectations(
    expectations: Expectations, selection: Selection, terminal: Terminal, verbose: bool, whole_run: bool
) -> None:
    """Save the expectation file if it is being updated, and say where it no longer fits the cases."""
    if update := expectations.update:
        update.save(selection, whole_run)
        terminal.say(f"updated {expectations.path}; give each new entry a reason")
        for name in update.repeated_names:
            terminal.say(f"cases with different results share the name {brief(name, 200)}; rename one", "yellow")
    if unmatched := describe_unmatched(expectations, selection, in_full=verbose):
        terminal.say(unmatched, "yellow")
    if count := expectations.newly_supported:
        terminal.say(f"{counted(count, 'case')} that used to be declined passed; run --update-expect", "yellow")
