"""The options with which `validate` and `shrink` choose their cases."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..backends.catalog import parse_only
from ..generate import SUITES
from ..support.shell import command_line
from ..validate.criteria import Criteria
from ..validate.earlier_failures import EarlierFailures
from ..validate.selection import Selection
from . import options

# The filters that may be repeated, by the name of their parameter.
_FILTERS = {
    "names": ("--case", "NAME", "Only this case"),
    "patterns": ("--match", "GLOB", "Only cases whose whole name matches, with * for any text"),
    "data_types": ("--data-type", "TYPE", "Only cases whose first operator's main input has this type"),
    "levels": ("--level", "LEVEL", "Only cases of this level: required, optional or advisory"),
    "tags": ("--tag", "TAG", "Only cases with this tag"),
}


def selection_options(command: options.Command) -> options.Command:
    """Add PATH and the options that choose cases to a command. Pass their values on to `selection_of`."""
    decorators = [
        options.paths_argument,
        click.option(
            "--suite", "suites", multiple=True, type=click.Choice(SUITES), help="Generate this suite. Repeatable."
        ),
        click.option("--seed", default=0, show_default=True, help="The seed from which suites are generated."),
        options.only_option,
        click.option("--partial", is_flag=True, help="Accept any decline, and send no invalid graphs."),
        options.operators_option,
        *(
            click.option(flag, name, multiple=True, metavar=metavar, help=f"{text}. Repeatable.")
            for name, (flag, metavar, text) in _FILTERS.items()
        ),
        options.skip_tag_option,
        click.option("--failed-in", type=options.FILE, metavar="FILE", help="Only what failed in this JSON report."),
        click.option("--shard", callback=options.parse_shard, metavar="I/N", help="Every Nth case, from the Ith."),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def selection_of(given: dict[str, Any]) -> Selection:
    """Return the selection for the values of `selection_options`. Raise InputError if one is unusable."""
    criteria = Criteria.of(*(given[key] for key in ("patterns", "data_types", "levels", "tags", "skipped_tags")))
    paths, operators, names = given["paths"], given["operators"], given["names"]
    selection = Selection.of(paths, operators, names, given["shard"], given["suites"], given["seed"], criteria)
    failed = EarlierFailures.read(given["failed_in"]) if given["failed_in"] else None
    selection = selection.with_types_in(failed.names if failed else ())
    return replace(selection, partial=given["partial"], failed=failed).for_engine(parse_only(given["only"]) or None)


def describe_filters(given: dict[str, Any]) -> str:
    """Return the options that leave cases out, as they were typed."""
    flags = {"only": "--only", "operators": "--op"} | {name: flag for name, (flag, _, _) in _FILTERS.items()}
    flags["skipped_tags"] = "--skip-tag"
    words = [word for name, flag in flags.items() for value in given[name] for word in (flag, value)]
    report: Path | None = given["failed_in"]
    return command_line([*words, "--failed-in", str(report)] if report else words)
