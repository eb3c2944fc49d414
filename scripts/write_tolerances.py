"""Write docs/api/tolerances.md, the table of each operator's WPT budget and derived error bound."""

# ruff: noqa: RUF001 (the bounds are written with a Greek gamma)

import math
from pathlib import Path

from baseline.accuracy.bounds import RULES, budgets
from baseline.ops import OPERATORS

PAGE = Path(__file__).parent.parent / "docs/api/tolerances.md"
INTRODUCTION = """\
# Tolerances of each operator

Written by `python scripts/write_tolerances.py` from the code. Do not edit.

An element passes if it is within the budget that the Web Platform Tests (WPT) give its operator, or within our derived
bound. [Tolerances](../tolerances.md) explains both, and what is added to them for subnormals and in graphs.

Budgets are in ULP for float32, with float16 in brackets where it differs. WPT has none for bfloat16. It gets
float16's, but at most 4 ULP, 8 times an absolute one, and none that grows with n. Bounds are absolute errors.

| Symbol | Meaning | float32 | float16 | bfloat16 |
|---|---|---|---|---|
| x, y, n | An input, the result, and the number of terms | | | |
| M | The largest magnitude in the input's image plane | | | |
| ε | One ULP at 1, which is twice the error of one rounding | 2^-23 | 2^-10 | 2^-7 |
| γ | exp((n + 4) ε / 2) - 1: the relative error of n roundings, with 4 more for a bias, a scale and the like | | | |
| F | The absolute error allowed to `exp`, `log`, `erf` and `tanh` where their result is near 1 | 16 ε | 2 ε | 2 ε |

Midpoint-radius arithmetic is a form of interval arithmetic. It adds ε for each operation, γ for each sum, and F for
each activation function.

| Operator | WPT's budget | Derived bound |
|---|---|---|
"""


def by_data_type(float32: object, float16: object) -> str:
    """Return the figure for float32, followed by that for float16 in brackets if it differs."""
    return f"{float32}" if float32 == float16 else f"{float32} ({float16})"


def describe_budget(operator: str) -> str:
    """Return an operator's WPT budget as text."""
    if operator in budgets.ABSOLUTE_BUDGETS:
        return "absolute " + by_data_type(*(f"2^{math.log2(x):.0f}" for x in budgets.ABSOLUTE_BUDGETS[operator]))
    if operator in budgets.PER_TERM_BUDGETS:
        each, more = budgets.PER_TERM_BUDGETS[operator]
        text = f"{each if each > 1 else ''}n" + (f" {'+' if more > 0 else '-'} {abs(more)}" if more else "")
        return f"{text}, and 1 for each of `alpha`, `beta` and `c`" if operator == "gemm" else text
    if operator in budgets.INTERPOLATING_OPTIONS:
        return f"{by_data_type(*budgets.INTERPOLATION_BUDGET)} if {budgets.INTERPOLATING_OPTIONS[operator][1]}"
    return by_data_type(*budgets.ULP_BUDGETS.get(operator, (0, 0)))


def row(operator: str) -> str:
    """Return an operator's row of the Markdown table."""
    cells = f"`{operator}`", describe_budget(operator), RULES[operator].bound
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def current_page() -> str:
    """Return the text that the page should have."""
    return INTRODUCTION + "".join(map(row, sorted(OPERATORS, key=str.lower)))


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
