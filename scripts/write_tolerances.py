"""Rewrite the table of operators in docs/tolerances.md from the error model's own budgets and rules."""

from pathlib import Path

from baseline.accuracy.bounds import RULES
from baseline.accuracy.bounds.budgets import describe_budget
from baseline.ops import OPERATORS

PAGE = Path(__file__).parent.parent / "docs/tolerances.md"
HEADER = "| Operator | WPT's budget | Derived bound |\n|---|---|---|\n"


def row(operator: str) -> str:
    cells = f"`{operator}`", describe_budget(operator), RULES[operator].bound
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def current_page() -> str:
    before, rest = PAGE.read_text(encoding="utf-8").split(HEADER)
    after = rest[rest.index("\n\n") + 1 :]
    return before + HEADER + "".join(map(row, sorted(OPERATORS, key=str.lower))) + after


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
