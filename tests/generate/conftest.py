"""Fixtures that read the committed core suite once for all tests."""

import pytest

from baseline.fixtures.reading import core_suite, read_cases
from baseline.ops import OPERATORS


@pytest.fixture(scope="session")
def suite():
    """Return the cases of the committed core suite, by operator."""
    return {name: list(read_cases([core_suite() / f"{name}.json"])) for name in OPERATORS}


@pytest.fixture(scope="session")
def valid_cases(suite):
    """Return the core cases that expect outputs, as opposed to an error."""
    return [case for cases in suite.values() for case in cases if case.expected]
