"""The commands `baseline import-wpt` and `baseline export-wpt`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from ..core.data_types import EXTENSION_FLOATS
from ..fixtures.reading import core_suite
from ..formats.wpt.exporting import export_cases
from ..formats.wpt.importing import import_checkout
from ..formats.wpt.outcome import Outcome
from ..ops.registry import find_operator
from ..support.errors import InputError
from ..support.text import printable
from ..validate.selection import Selection
from .options import PATH, operators_option, out_option, paths_argument

_MAX_NAMES_SHOWN = 10

verbose_option = click.option(
    "--verbose", "-v", is_flag=True, help=f"Name every case, not {_MAX_NAMES_SHOWN} for each reason."
)


@click.command("import-wpt")
@click.argument("checkout", type=PATH)
@out_option
@verbose_option
def import_wpt(checkout: Path, out: Path, verbose: bool) -> None:
    """Turn a WPT checkout's WebNN conformance tests into fixtures. This runs the checkout's code in Node."""
    outcome = import_checkout(checkout, out)
    list_by_reason("Kept, though invalid under today's spec", outcome.outside_spec, verbose)
    _finish("imported", outcome, out, verbose)


@click.command("export-wpt")
@paths_argument
@out_option
@operators_option
@click.option(
    "--data-type",
    "data_types",
    multiple=True,
    type=click.Choice(EXTENSION_FLOATS),
    help="Export cases of this proposed type too. With no PATH, export its suite. Repeatable.",
)
@click.option("--replace", is_flag=True, help="Replace a test of the same name from an earlier export.")
@verbose_option
def export_wpt(
    paths: Sequence[Path], out: Path, operators: Sequence[str], data_types: Sequence[str], replace: bool, verbose: bool
) -> None:
    """Write cases, by default the core suite, as files for WPT's webnn/conformance_tests."""
    wanted, suites = {find_operator(name).name for name in operators}, () if paths else dict.fromkeys(data_types)
    generated = (
        (entry.decode() for entry in Selection.of((), operators, suites=list(suites)).entries()) if suites else ()
    )
    files = paths or ([] if suites else [core_suite()])
    outcome = export_cases(files, out, wanted, replace=replace, extension_floats=data_types, generated=generated)
    _finish("exported", outcome, out, verbose)


def _finish(done: str, outcome: Outcome, out: Path, verbose: bool) -> None:
    """Print what was skipped and the totals, or raise InputError if no case was converted."""
    list_by_reason("Skipped", outcome.skipped, verbose)
    if not outcome.cases:
        raise InputError(f"no case was {done}")
    click.echo(f"{outcome.cases:,} cases {done} to {outcome.files} files in {out}; {len(outcome.skipped):,} skipped")


def list_by_reason(heading: str, items: Sequence[tuple[str, str]], verbose: bool) -> None:
    """Print case names under a heading for each reason. `items` are (name, reason) pairs."""
    by_reason = defaultdict[str, list[str]](list)
    for name, reason in items:
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        click.echo(f"{heading} ({len(names):,}): {printable(reason, one_line=True)}")
        shown = names if verbose else names[:_MAX_NAMES_SHOWN]
        for name in shown:
            click.echo(f"  {printable(name, one_line=True)}")
        if len(shown) < len(names):
            click.echo(f"  and {len(names) - len(shown):,} more; --verbose names them all")
