"""The command `baseline ops`."""

from collections import Counter, defaultdict
from pathlib import Path

import click

from ..core.data_types import DATA_TYPES, EXTENSION_FLOATS
from ..failures.result import highest_rank, main_data_type
from ..ops import OPERATORS
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..validate.selection import Selection
from . import options

_RANKS = [*map(str, range(8)), "8+"]
_KINDS = ["graph", "invalid"]


@click.command()
@options.paths_argument
@options.operators_option
def ops(paths: tuple[Path, ...], operators: tuple[str, ...]) -> None:
    """Count the cases by operator, data type and rank. With no PATH, use the core suite."""
    selection = Selection.of(paths, operators)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    total = unusable = 0
    for entry in selection.entries():
        try:
            case = entry.decode()
        except InputError:
            unusable += 1
            continue
        total += 1
        if case.expected is None or len(case.graph.nodes) > 1:
            columns = ["invalid" if case.expected is None else "graph"]
        else:
            columns = [main_data_type(case.graph), _RANKS[min(highest_rank(case.graph), 8)]]
        for name in case.graph.operator_names:
            counts[name].update(["cases", *columns])
    terminal, names = Terminal(), sorted(selection.operators or OPERATORS)
    types = [key for key in DATA_TYPES if key not in EXTENSION_FLOATS or any(row[key] for row in counts.values())]
    for title, columns in (("data type", ["cases", *types]), ("highest rank", _RANKS + _KINDS)):
        terminal.say(f"Cases by {title}", "bold")
        labels = (f"{name} (extension)" if OPERATORS[name].is_extension else name for name in names)
        rows = [[label, *(str(counts[name][key] or "") for key in columns)] for name, label in zip(names, labels)]
        terminal.table(
            ["operator", *(key.replace("float", "f").replace("uint", "u").replace("int", "i") for key in columns)], rows
        )
    terminal.say(f"{total} cases" + (f"; {unusable} more are unusable, see baseline check" if unusable else ""))
