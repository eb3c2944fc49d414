"""What a run shows on the terminal."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ..failures.result import Result
from ..failures.verdict import STATUSES, Status, is_finding
from ..support.text import counted, printable
from .measured import BEHAVIOUR_COLUMNS
from .run import Run, judged_share

_SHOWN_IN_FULL = 30  # after these, only the first failure of each kind
_CAUSES_SHOWN = 25
_QUIET_STYLES: dict[str, str] = {Status.PASS: "green", Status.DIFFERS: "yellow"}


def _style(status: str) -> str:
    return "red" if is_finding(status) else _QUIET_STYLES.get(status, "dim")


class Terminal:
    def __init__(self, verbose: bool = False, *, to_stderr: bool = False) -> None:
        self._is_terminal = (sys.stderr if to_stderr else sys.stdout).isatty()
        width = None if self._is_terminal else 200
        self._console = Console(
            markup=False, highlight=False, emoji=False, soft_wrap=True, width=width, stderr=to_stderr
        )
        self._verbose = verbose
        self._kinds: set[tuple[str, ...]] = set()
        self._shown = self._hidden = 0

    def say(self, text: str = "", style: str = "") -> None:
        self._console.print(Text(printable(text), style))

    def progress(self) -> Progress:
        """A progress bar, which shows only on a terminal."""
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        return Progress(*columns, console=self._console, transient=True, disable=not self._is_terminal)

    def failure(self, result: Result, heading: str = "") -> None:
        heading = heading or ("UNEXPECTED PASS" if result["status"] == Status.PASS else result["status"].upper())
        name = printable(result["name"], one_line=True)
        lines = [result["message"]]
        if "file" in result and ("rerun" not in result or result["status"] == Status.INVALID):
            lines.append(f"in {result['file']}")
        if "rerun" in result:
            lines.append(f"rerun: {printable(result['rerun'], one_line=True)}")
        body = textwrap.indent(printable("\n".join(lines)), "  ")
        self._console.print(Text.assemble((heading, "bold red"), " ", (name, "bold"), "\n", body))

    def result(self, result: Result) -> None:
        """Show a finding, unless many like it have been shown."""
        if not (result.get("finding") or (self._verbose and result["status"] != Status.PASS)):
            return
        kind = (result["status"], result.get("cause", ""), *result["operators"])
        if self._verbose or self._shown < _SHOWN_IN_FULL or (kind not in self._kinds and len(self._kinds) < 1000):
            self._shown += 1
            self._kinds.add(kind)
            self.failure(result)
        else:
            self._hidden += 1

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[str | Text]], left: int = 1) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for i, column in enumerate(columns):
            table.add_column(Text(printable(column)), justify="left" if i < left else "right", overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(cell, one_line=True)) if isinstance(cell, str) else cell for cell in row))
        self._console.print(table, soft_wrap=False)

    def summary(self, run: Run, *, by_operator: bool = False) -> None:
        if self._hidden:
            self.say(f"... and {self._hidden} more like those above; --verbose or --html shows them all")
        if by_operator:
            self._operators(run)
        self._ending(run)

    def _operators(self, run: Run) -> None:
        statuses = [status for status in STATUSES if run.summary[status]]
        rows: list[list[str | Text]] = [
            [operator, *(Text(str(counts[status] or ""), _style(status)) for status in statuses)]
            for operator, counts in sorted(run.by_operator.items())
        ]
        columns: list[str] = ["operator", *statuses]
        if errors := run.measured.worst_errors():
            columns.append("worst error of allowed, ULP")
            rows = [[*row, errors.get(operator, "")] for row, operator in zip(rows, sorted(run.by_operator))]
        if rows:
            self.table(columns, rows)

    def comparison(self, runs: Sequence[Run]) -> None:
        operators = sorted({operator for run in runs for operator in run.by_operator})
        rows: list[list[str | Text]] = []
        for name in operators:
            counts = [_counts(run.by_operator.get(name, {})) for run in runs]
            if self._verbose or len({text.plain for text in counts}) > 1:
                rows.append([name, *counts])
        if rows:
            self.table(["operator", *(run.title for run in runs)], rows, left=len(runs) + 1)
        for run in runs:
            if len(runs) > 1:
                self.say(f"\n{printable(run.title, one_line=True)}", "bold")
            self._ending(run)

    def _ending(self, run: Run) -> None:
        if rows := run.measured.behaviour_rows():
            self.table(BEHAVIOUR_COLUMNS, rows, left=len(BEHAVIOUR_COLUMNS))
        self._causes(run)
        self.totals(run)

    def _causes(self, run: Run) -> None:
        groups = [group for group in run.causes.groups() if group.key.is_finding]
        if not groups:
            return
        shown = groups if self._verbose else groups[:_CAUSES_SHOWN]
        self.say(f"\nFound in {counted(run.findings, 'case')}, by cause:", "bold")
        for group in shown:
            hints = "; ".join(run.causes.hints(group))
            line = Text.assemble(
                (f"{group.count:>6} {group.key.status:<8} ", "red"),
                (printable(group.named_subjects, one_line=True), "bold"),
                printable(f": {group.title[:200]}" if group.title else "", one_line=True),
                (printable(f" ({hints})" if hints else "", one_line=True), "dim"),
            )
            self._console.print(line)
        if rest := groups[len(shown) :]:
            cases = counted(sum(group.count for group in rest), "case")
            self.say(f"... and {counted(len(rest), 'more cause')} in {cases}; --verbose or --html shows them all")
        if run.summary[Status.MISSING] and any(group.key.status == Status.MISSING for group in groups):
            self.say("If the engine does not claim WebNN, --partial makes what is missing unsupported.", "dim")
        self.say()

    def totals(self, run: Run) -> None:
        if share := judged_share(run):
            self.say(share, "dim")
        line = Text.assemble(
            printable(run.title, one_line=True), f": {counted(run.summary.total(), 'case')}: ", _counts(run.summary)
        )
        if run.scope:
            line.append(f" [{printable(run.scope, one_line=True)}]")
        if run.known:
            line.append(f" ({run.known} known, {run.findings} unexpected)")
        self._console.print(line)


def _counts(counts: Mapping[str, int]) -> Text:
    return Text(", ").join(Text(f"{counts[s]} {s}", _style(s)) for s in STATUSES if counts.get(s))
