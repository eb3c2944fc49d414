"""The command `baseline validate`."""

import signal
from pathlib import Path

import click

from ..backends.catalog import choose_launch
from ..generate.suite import SUITES
from ..report.destinations import Destinations
from ..report.run import NOTHING_RAN, Run
from ..report.terminal import Terminal
from ..support.errors import InputError, brief
from ..support.text import counted
from ..validate.criteria import Criteria
from ..validate.expectations import Expectations, describe_unmatched
from ..validate.runner import Runner
from ..validate.selection import Selection
from . import options


@click.command()
@options.paths_argument
@options.backend_options
@click.option(
    "--suite", "suites", multiple=True, type=click.Choice(SUITES), help="Generate and run this suite. Repeatable."
)
@click.option("--seed", default=0, show_default=True, help="The seed from which suites are generated.")
@options.operators_option
@options.names_option
@options.criteria_options
@options.report_options
@click.option("--expect", type=options.FILE, metavar="FILE", help="A file of known failures, which do not count.")
@click.option("--update-expect", is_flag=True, help="Write or update the --expect file, keeping its reasons.")
@click.option("--strict", is_flag=True, help="Also fail for differences that the spec allows.")
@click.option("--partial", is_flag=True, help="Accept that the engine declines cases that WebNN requires.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Run N workers in parallel.")
@click.option("--shard", callback=options.parse_shard, metavar="I/N", help="Run every Nth case, starting with the Ith.")
@click.option("--verbose", "-v", is_flag=True, help="Show every case that does not pass, and a table by operator.")
def validate(
    paths: tuple[Path, ...],
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    timeout: float,
    suites: tuple[str, ...],
    seed: int,
    operators: tuple[str, ...],
    names: tuple[str, ...],
    patterns: tuple[str, ...],
    data_types: tuple[str, ...],
    levels: tuple[str, ...],
    tags: tuple[str, ...],
    json_path: Path | None,
    junit_path: Path | None,
    html_path: Path | None,
    expect: Path | None,
    update_expect: bool,
    strict: bool,
    partial: bool,
    jobs: int,
    shard: tuple[int, int],
    verbose: bool,
) -> None:
    """Run fixtures on a backend. With no PATH and no --suite, run the core suite."""
    if update_expect and expect is None:
        raise InputError("--update-expect needs --expect FILE")
    criteria = Criteria.of(patterns, data_types, levels, tags)
    selection = Selection.of(paths, operators, names, shard, suites, seed, criteria)
    options.check_outputs([json_path, junit_path, html_path], [*selection.files, expect])
    if update_expect:
        options.check_outputs([expect], selection.files)
    reports = Destinations(json_path, junit_path, html_path)
    expectations = Expectations(expect, strict=strict, updating=update_expect)
    survey = selection.survey(expectations.notice)
    terminal = Terminal(verbose or bool(names), to_stderr=reports.takes_standard_output)
    stop: BaseException | None = None

    with Run(backend or command or "") as run:
        run.selection, run.shards = survey.digest, ["{}/{}".format(*shard)] if shard[1] > 1 else []
        run.is_partial = partial
        try:
            runner = Runner(choose_launch(backend, command, settings), timeout, jobs, expectations, partial=partial)
            run.engine = runner.engine
            with runner, terminal.progress() as progress:
                task = progress.add_task("validating", total=survey.total)
                for result in runner.results(selection.entries()):
                    expectations.apply(result)
                    run.add(result)
                    terminal.result(result)
                    progress.advance(task)
        except (KeyboardInterrupt, InputError, MemoryError) as error:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not lose the reports
            stop = error
            run.stopped = "out of memory" if isinstance(error, MemoryError) else str(error) or "interrupted"
        try:
            reports.write([run])
        finally:
            if run.summary.total():
                terminal.summary(run, by_operator=verbose)
    if stop is not None:
        raise stop
    _finish_expectations(
        expectations, selection, terminal, verbose, whole_run=selection.is_whole and not paths and not suites
    )
    if run.nothing_ran and not run.findings:
        raise InputError(NOTHING_RAN)
    options.finish(found=run.findings > 0)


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
