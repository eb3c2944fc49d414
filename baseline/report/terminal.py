"""Terminal output for every command: failures, tables, summaries and progress bars."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ..failures.findings import describe_graph
from ..failures.investigating import Conclusion, Investigation
from ..failures.result import Result
from ..failures.verdict import STATUSES, Status, is_finding
from ..support.text import counted, printable
from .causes import Key, key_of
from .measured import BEHAVIOUR_COLUMNS, WORST_ERROR_COLUMN
from .run import Run, describe_judged

_ALWAYS_SHOWN, _MAX_SHOWN = 30, 1000  # findings; between these counts, only the first of each cause is shown
_MAX_CAUSES_SHOWN = 25
_QUIET_STYLES: dict[str, str] = {Status.PASS: "green", Status.DIFFERS: "yellow"}


def _style(status: str) -> str:
    return "red" if is_finding(status) else _QUIET_STYLES.get(status, "dim")


class Terminal:
    """Prints to standard output or standard error. Text from fixtures and backends is never read as markup."""

    def __init__(self, verbose: bool = False, *, to_stderr: bool = False) -> None:
        self._is_terminal = (sys.stderr if to_stderr else sys.stdout).isatty()
        width = None if self._is_terminal else 200
        self._console = Console(
            markup=False, highlight=False, emoji=False, soft_wrap=True, width=width, stderr=to_stderr
        )
        self._verbose = verbose
        self._keys: set[Key] = set()
        self._shown = self._hidden = 0

    def say(self, text: str = "", style: str = "") -> None:
        """Print a line in one of rich's styles."""
        self._console.print(Text(printable(text), style))

    def progress(self) -> Progress:
        """Return a progress bar, which is shown only on a terminal."""
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        return Progress(*columns, console=self._console, transient=True, disable=not self._is_terminal)

    def problem(self, heading: str, name: str, message: str, rerun: str = "") -> None:
        """Show one failure: a heading such as its status, its name, the indented message, and its rerun command."""
        if rerun:
            message += f"\nrerun: {printable(rerun, one_line=True)}"
        name, body = printable(name, one_line=True), textwrap.indent(printable(message), "  ")
        self._console.print(Text.assemble((heading.upper(), "bold red"), " ", (name, "bold"), "\n", body))

    def investigation(self, investigation: Investigation) -> None:
        """Show the finding that an investigation led to, if it is new."""
        if investigation.conclusion is Conclusion.NEW and (finding := investigation.finding):
            trial = finding.trial
            lines = [*describe_graph(trial), trial.verdict.message]
            lines += [f"it passes alone, and fails after {', '.join(x.graph.operator_names)}" for x in trial.earlier]
            self.problem(trial.verdict.status, str(finding.path), "\n".join(lines), finding.rerun)

    def result(self, result: Result) -> None:
        """Show a result if it is a finding, unless many have been shown and one of them had the same cause."""
        status, message = result["status"], result["message"]
        if not (result.get("finding") or (self._verbose and status != Status.PASS)):
            return
        key = key_of(result)
        if not self._verbose and self._shown >= _ALWAYS_SHOWN and (key in self._keys or self._shown >= _MAX_SHOWN):
            self._hidden += 1
            return
        self._shown += 1
        self._keys.add(key)
        if "rerun" not in result or status == Status.INVALID:
            message += f"\nin {result['file']}"
        heading = "unexpected pass" if status == Status.PASS else status
        self.problem(heading, result["name"], message, result.get("rerun", ""))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[str | Text]], left: int = 1) -> None:
        """Print a table. The first `left` columns are aligned left, and the others right."""
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for i, column in enumerate(columns):
            table.add_column(Text(printable(column)), justify="left" if i < left else "right", overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(cell, one_line=True)) if isinstance(cell, str) else cell for cell in row))
        self._console.print(table, soft_wrap=False)

    def summary(self, run: Run, *, by_operator: bool = False) -> None:
        """Print the end of a run's output: what was measured, the findings by cause, and the totals."""
        if self._hidden:
            self.say(f"... and {self._hidden} more like those above; --verbose or --html shows them all")
        if by_operator:
            self._operators(run)
        self._ending(run)

    def _operators(self, run: Run) -> None:
        """Print a table of statuses and worst errors by operator."""
        statuses = [status for status in STATUSES if run.summary[status]]
        rows: list[list[str | Text]] = [
            [operator, *(Text(str(counts[status] or ""), _style(status)) for status in statuses)]
            for operator, counts in sorted(run.by_operator.items())
        ]
        columns: list[str] = ["operator", *statuses]
        if errors := run.measured.worst_errors():
            columns.append(WORST_ERROR_COLUMN)
            rows = [[*row, errors.get(operator, "")] for row, operator in zip(rows, sorted(run.by_operator))]
        if rows:
            self.table(columns, rows)

    def comparison(self, runs: Sequence[Run]) -> None:
        """Print a table of the operators on which runs differ, and then a summary of each run."""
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
        """Print the measured behaviours, the findings by cause, and the totals."""
        if rows := run.measured.behaviour_rows():
            self.table(BEHAVIOUR_COLUMNS, rows, left=len(BEHAVIOUR_COLUMNS))
        self._causes(run)
        self._totals(run)

    def _causes(self, run: Run) -> None:
        """Print one line for each group of findings."""
        groups = [group for group in run.causes.groups() if group.key.is_finding]
        if not groups:
            return
        shown = groups if self._verbose else groups[:_MAX_CAUSES_SHOWN]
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
        if any(group.key.status == Status.MISSING for group in groups):
            self.say("If the engine is not meant to implement all of WebNN, --partial accepts what it lacks.", "dim")
        self.say()

    def _totals(self, run: Run) -> None:
        """Print the last lines of a run: the elements compared, the engine, and the count of each status."""
        if compared := describe_judged(run.judged, run.elements):
            self.say(compared, "dim")
        line = Text.assemble(
            printable(run.title, one_line=True), f": {counted(run.summary.total(), 'case')}: ", _counts(run.summary)
        )
        if run.scope:
            line.append(f" [{printable(run.scope, one_line=True)}]")
        if run.known:
            line.append(f" ({run.known} known, {run.findings} unexpected)")
        self._console.print(line)


def _counts(counts: Mapping[str, int]) -> Text:
    """Return text such as "3 pass, 1 fail"."""
    return Text(", ").join(Text(f"{counts[s]} {s}", _style(s)) for s in STATUSES if counts.get(s))
