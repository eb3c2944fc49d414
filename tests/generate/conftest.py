import pytest

from baseline.fixtures.reading import core_suite, read_cases
from baseline.ops import OPERATORS


@pytest.fixture(scope="session")
def suite():
    return {name: list(read_cases([core_suite() / f"{name}.json"])) for name in OPERATORS}


@pytest.fixture(scope="session")
def valid_cases(suite):
    return [case for cases in suite.values() for case in cases if case.expected]
