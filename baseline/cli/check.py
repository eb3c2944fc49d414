"""The command `baseline check`."""

from collections import Counter
from pathlib import Path

import click

from ..failures.verdict import Status
from ..fixtures.reading import find_files
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..support.text import counted, printable
from ..validate.audit import Audit
from . import options

_PROBLEM_WORDS = {Status.FAIL: "wrong", Status.INVALID: "invalid"}


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@click.pass_context
def check(context: click.Context, paths: tuple[Path, ...]) -> None:
    """Check that fixtures are well-formed, and that their expected values are right."""
    terminal, files, audit = Terminal(), find_files(paths), Audit()
    counts: Counter[str] = Counter()
    problems = []
    with terminal.progress() as progress:
        for file in progress.track(files, description="checking"):
            try:
                for name, status, message in audit.results(file):
                    counts[status] += 1
                    if status is not Status.PASS:
                        terminal.problem(_PROBLEM_WORDS[status], name, f"{message}\nin {file}")
            except InputError as error:
                problems.append(str(error))
    for problem in problems:
        click.echo(f"error: {printable(problem)}", err=True)
    if counts:
        summary = [f"{counts[Status.PASS]} right"]
        summary += [f"{counts[key]} {word}" for key, word in _PROBLEM_WORDS.items() if counts[key]]
        terminal.say(
            f"{counted(counts.total(), 'case')} in {counted(len(files) - len(problems), 'file')}: {', '.join(summary)}"
        )
    elif not problems:
        raise InputError("no case was checked: the files hold none")
    context.exit(options.UNUSABLE if problems else options.FOUND if counts[Status.PASS] < counts.total() else 0)
