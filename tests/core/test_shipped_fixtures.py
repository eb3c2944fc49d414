"""The literal loop reproduces the expected values of the shipped core suite, which the fast evaluator wrote."""

import pytest
from oracle_numbers import Same

import baseline
from baseline.fixtures.reading import core_suite, find_files, read_cases

PARTS = 4
MAX_TERMS = 100_000  # about 20 cases sum a million terms each, for which the loop would need five more minutes


@pytest.mark.whole_suite
@pytest.mark.parametrize("part", range(PARTS))
def test_the_loop_gives_the_shipped_expected_values(part):
    files = find_files([core_suite()])[part::PARTS]
    runs = [run for case in read_cases(files) if case.expected is not None for run in case.runs()]
    assert runs
    for run in runs:
        if run.graph.terms > MAX_TERMS:
            assert "(long-sum)" in run.name
            continue
        with baseline.evaluator("loop"):
            outputs = run.graph.reference_outputs()
        for name, expected in run.expected.items():
            try:
                Same(expected.values).check(outputs[name])
            except AssertionError as error:
                error.add_note(f"output {name} of the case {run.name}")
                raise
