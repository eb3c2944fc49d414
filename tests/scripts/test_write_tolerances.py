"""The generated page docs/api/tolerances.md."""

import write_tolerances


def test_the_page_is_current():
    assert write_tolerances.PAGE.read_text(encoding="utf-8") == write_tolerances.current_page()


def test_a_row_has_the_budget_of_each_type_and_the_bound():
    assert write_tolerances.row("pow").startswith(r"| `pow` | 32 (2) | `2 ε \|y\|")
    assert write_tolerances.row("cumulativeSum").startswith("| `cumulativeSum` | n - 1 |")
    assert write_tolerances.row("reshape") == "| `reshape` | 0 | 0 |\n"
