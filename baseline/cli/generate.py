"""The command `baseline generate`."""

from pathlib import Path

import click

from ..fixtures.writing import check_replaceable
from ..generate.suite import SUITES, provenance_of, suite_file, write_operator
from ..ops import OPERATORS, find_operator
from ..report.terminal import Terminal
from ..support.text import counted
from . import options


@click.command()
@options.out_option
@options.operators_option
@click.option("--suite", type=click.Choice(SUITES), default="core", show_default=True, help="The suite to write.")
@options.seed_option
def generate(out: Path, operators: tuple[str, ...], suite: str, seed: int) -> None:
    """Write conformance fixtures, one file for each operator."""
    names = sorted({find_operator(name).name for name in operators} or OPERATORS)
    for name in names:  # before anything is written, so that a refusal leaves the folder as it was
        check_replaceable(suite_file(out, name), provenance_of(suite, seed))
    terminal = Terminal()
    with terminal.progress() as progress:
        count = sum(write_operator(out, name, suite, seed) for name in progress.track(names, description="generating"))
    terminal.say(f"wrote {count} cases in {counted(len(names), 'file')} to {out}")
