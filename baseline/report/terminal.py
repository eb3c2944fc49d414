"""Terminal output for every command: failures, tables, summaries and progress bars."""

import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ..failures.describing import describe_detail, describe_graph
from ..failures.investigating import Conclusion, Investigation
from ..failures.result import Result
from ..failures.verdict import DECLINED, FAILING, NOT_REFUSED, STATUSES, Status, Symptom, is_finding
from ..support.text import counted, printable
from .causes import Group, subject_of
from .measured import BEHAVIOUR_COLUMNS, WORST_ERROR_COLUMN
from .run import Run, describe_judged

_WIDTH = 80
_MAX_CAUSES_SHOWN = 25
_MAX_DECLINES_SHOWN = 5
_MAX_MESSAGE_LINES = 5
_MAX_OPERATORS_IN_HEADING, _MAX_OPERATORS_LISTED = 3, 12
_SECONDS_BETWEEN_NOTES = 30  # on what has been found, if there is no progress bar
_QUIET_STYLES: dict[str, str] = {Status.PASS: "green", Status.DIFFERS: "yellow"}


def _style(status: str) -> str:
    return "red" if is_finding(status) else _QUIET_STYLES.get(status, "dim")


class Commands(NamedTuple):
    """The commands that may follow a run of `validate`, each with that run's backend and selection."""

    validate: Callable[[str], str]  # returns the same command with one more option
    shrink: str
    graphs_suite: str
    failed_only: str  # empty if no JSON report was written


class Terminal:
    """Prints to standard output or standard error. Text from fixtures and backends is never read as markup."""

    def __init__(self, verbose: bool = False, *, to_stderr: bool = False) -> None:
        self._is_terminal = (sys.stderr if to_stderr else sys.stdout).isatty()
        width = None if self._is_terminal else 200
        self._console = Console(
            markup=False, highlight=False, emoji=False, soft_wrap=True, width=width, stderr=to_stderr
        )
        self._verbose = verbose
        self._progress: Progress | None = None
        self._found = Counter[str]()  # the findings so far, by subject
        self._last_note = time.monotonic()

    def say(self, text: str = "", style: str = "") -> None:
        """Print a line in one of rich's styles."""
        self._console.print(Text(printable(text), style))

    def progress(self) -> Progress:
        """Return a progress bar, which is shown only on a terminal."""
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self._progress = Progress(*columns, console=self._console, transient=True, disable=not self._is_terminal)
        return self._progress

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

    def result(self, result: Result, *, in_full: bool = False) -> None:
        """Take note of a result while a run goes on. With `verbose`, show it unless it simply passed.

        `in_full` adds its graph and inputs.
        """
        if self._verbose and (result.get("finding") or result["status"] != Status.PASS):
            graph = describe_detail(result.get("detail", {})) if in_full else []
            message = "\n".join([*graph, result["message"], *_place(result)])
            self.problem(_heading(result["status"]), result["name"], message, result.get("rerun", ""))
        elif result.get("finding") and result["status"] in FAILING:
            self._found[subject_of(result)] += 1
            self._note_findings(subject_of(result))

    def _note_findings(self, subject: str) -> None:
        """Say how much has been found: beside the progress bar, or else now and then on standard error."""
        note = printable(f"{self._found.total()} failed, last in {subject[:24]}", one_line=True)
        if self._is_terminal and self._progress:
            for task in self._progress.task_ids:
                self._progress.update(task, description=note)
        elif time.monotonic() - self._last_note > _SECONDS_BETWEEN_NOTES:
            self._last_note = time.monotonic()
            print(f"so far, {note}", file=sys.stderr, flush=True)

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[str | Text]], left: int = 1) -> None:
        """Print a table. The first `left` columns are aligned left, and the others right."""
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for i, column in enumerate(columns):
            table.add_column(Text(printable(column)), justify="left" if i < left else "right", overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(cell, one_line=True)) if isinstance(cell, str) else cell for cell in row))
        self._console.print(table, soft_wrap=False)

    def summary(self, run: Run, *, by_operator: bool = False, with_causes: bool = True) -> None:
        """Print the end of a run's output: each cause with its example, and the totals.

        With `by_operator`, the tables of operators and of measured behaviours come first.
        """
        if by_operator:
            self._operators(run)
            self._behaviours(run)
        if with_causes:
            self._causes(run)
        self._totals(run)

    def next_step(self, run: Run, commands: Commands, *, was_core_alone: bool = False) -> None:
        """Print the commands to give next, after a run with failures or of the core suite alone."""
        signatures = [group.key.signature for group in run.causes.findings()]
        statuses = {signature.status for signature in signatures}
        steps = []
        if Status.MISSING in statuses or any(signature.detail == NOT_REFUSED for signature in signatures):
            steps.append(("If the engine is not meant to implement all of WebNN", commands.validate("--partial")))
        if not statuses.isdisjoint((Status.PASS, Status.UNSUPPORTED)):
            steps.append(("To record what has changed in the expectation file", commands.validate("--update-expect")))
        if not statuses.isdisjoint(FAILING):
            steps.append(("To write each fault up as a small fixture and a bug report", commands.shrink))
            if commands.failed_only:
                steps.append(("After a fix, to run only the cases that failed", commands.failed_only))
        if was_core_alone:
            steps.append(("To test graph optimizations in depth (--suite large has real sizes)", commands.graphs_suite))
        if steps:
            self.say()
        for purpose, command in steps:
            self.say(f"{purpose}:\n  {printable(command, one_line=True)}")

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
            self._behaviours(run)
            self._causes(run, with_examples=len(runs) == 1)
            self._totals(run)

    def _behaviours(self, run: Run) -> None:
        """Print the table of how the engine treats points that the spec leaves open."""
        if rows := run.measured.behaviour_rows():
            self.table(BEHAVIOUR_COLUMNS, rows, left=len(BEHAVIOUR_COLUMNS))

    def _causes(self, run: Run, *, with_examples: bool = True) -> None:
        """Print a block for each cause of findings. Unless `verbose`, a long list is cut short."""
        groups = run.causes.findings()
        shown = groups
        if not self._verbose:
            declines = [group for group in groups if group.key.status in DECLINED][_MAX_DECLINES_SHOWN:]
            shown = [group for group in groups if not any(group is other for other in declines)][:_MAX_CAUSES_SHOWN]
        if groups:
            self.say(
                f"Found {counted(len(groups), 'likely cause')} in {counted(run.findings, 'failing case')}.\n", "bold"
            )
        for group in shown:
            self._cause(run, group, with_examples)
        if len(shown) < len(groups):
            cases = counted(run.findings - sum(group.count for group in shown), "case")
            self.say(f"... and {counted(len(groups) - len(shown), 'more cause')} in {cases}; --verbose shows all\n")

    def _cause(self, run: Run, group: Group, with_example: bool) -> None:
        """Print a cause's title and count, the traits that its cases share, its example, and how to rerun that."""
        result, status, title = run.example(group), group.key.status, group.title
        lines = [traits] if (traits := run.causes.describe_traits(group)) else []
        if len(group.suspects) > _MAX_OPERATORS_IN_HEADING and status in FAILING and not group.shared_operators:
            lines.insert(0, f"Operators: {_most_common(group.operator_counts)}")
        if group.others:
            lines.append(f"Other symptoms: {_symptoms(group.others)}")
        if with_example:
            if status in DECLINED:
                lines += _place(result)
            else:
                lines += _example(result, group.count)
                title = title.partition(": ")[0] if "headline" in result else title  # the example has the message
        label, title = _heading(status).upper(), "" if status is Status.PASS else f": {title}"
        heading = f"{label} {group.named_subjects} ({counted(group.count, 'case')}){title}"
        text = Text(_wrapped(printable(heading, one_line=True)), "bold")
        text.stylize("red", 0, len(label))
        self._console.print(text)
        for line in printable("\n".join(lines)).splitlines():
            self.say(_wrapped(f"  {line}"))
        if with_example and "rerun" in result:
            self.say(f"  rerun: {printable(result['rerun'], one_line=True)}")  # on one line, so that it can be pasted
        self.say()

    def _totals(self, run: Run) -> None:
        """Print the last lines of a run: the elements compared, the engine, and the count of each status."""
        if compared := describe_judged(run.judged, run.elements):
            self.say(_wrapped(compared), "dim")
        if run.summary[Status.DIFFERS] and not (self._verbose or run.findings):
            self.say("`differs` is another result where the spec leaves it open; --verbose shows it.", "dim")
        title = printable(run.title, one_line=True)
        counts = Text.assemble(f"{counted(run.summary.total(), 'case')}: ", _counts(run.summary))
        if run.known:
            counts.append(f" ({run.known} known, {run.findings} unexpected)")
        line = Text.assemble(title, ": " if len(title) + 2 + len(counts) <= _WIDTH else ":\n", counts)
        if run.scope:
            scope = f"[{printable(run.scope, one_line=True)}]"
            line.append(f" {scope}" if len(line) + 1 + len(scope) <= _WIDTH else "\n" + _wrapped(scope))
        self._console.print(line)


def _heading(status: str) -> str:
    return "unexpected pass" if status == Status.PASS else status


def _most_common(counts: Counter[str]) -> str:
    """Return the names that have the highest counts, as a list in words."""
    more = len(counts) - _MAX_OPERATORS_LISTED
    names = ", ".join(name for name, _ in counts.most_common(_MAX_OPERATORS_LISTED))
    return f"{names} and {more} more" if more > 0 else names


def _symptoms(groups: Sequence[Group]) -> str:
    """Return how the cases of some groups fail, such as "wrong shape in 3 cases, an error in 1 case"."""
    counts = Counter[str]()
    for group in groups:
        counts["an error" if group.key.signature.symptom is Symptom.ERROR else group.title] += group.count
    return ", ".join(f"{text} in {counted(count, 'case')}" for text, count in counts.most_common())


def _place(result: Result) -> list[str]:
    """Return a line that names a case's file, if no rerun command leads to the case."""
    has_no_command = "rerun" not in result or result["status"] == Status.INVALID
    return [f"in {result['file']}"] if has_no_command and "file" in result else []


def _example(result: Result, count: int) -> list[str]:
    """Return the lines that show a cause's example, shrunk if it was."""
    shown = result.get("shrunk") or result
    message = [line for line in shown["message"].splitlines() if line.strip()]
    if len(message) > _MAX_MESSAGE_LINES + 1:
        message[_MAX_MESSAGE_LINES:] = ["...", message[-1]] if "after" in result else ["..."]  # it names earlier cases
    lines = [*describe_detail(shown.get("detail", {})), *message, *_place(result)]
    what = "Smallest case" if count > 1 else "The case"
    name = printable(result["name"], one_line=True)
    return [f"{what}, shrunk:" if "shrunk" in result else f"{what}: {name}", *(f"  {line}" for line in lines)]


def _wrapped(line: str) -> str:
    """Return a line broken to fit the width, after a clause if possible, with its continuation indented."""
    indent = " " * (len(line) - len(line.lstrip(" ")) + 4)
    end = max(
        line.rfind(mark, 0, _WIDTH - 1 + len(mark))
        for mark in ("; ", ", allowed ", ", got ", ", and ", " (as do ", " (one ", " (none ")
    )
    if len(line) > _WIDTH and end > 0 and len(rest := indent + line[end + 1 :].lstrip()) <= _WIDTH:
        return f"{line[: end + 1].rstrip()}\n{rest}"
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _counts(counts: Mapping[str, int]) -> Text:
    """Return text such as "3 pass, 1 fail"."""
    return Text(", ").join(Text(f"{counts[s]} {s}", _style(s)) for s in STATUSES if counts.get(s))
