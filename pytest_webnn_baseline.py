"""A pytest plugin that makes each WebNN conformance case a test.

Every pytest run loads this module, so it stands outside the package and imports none of it until it is given an
option: a project may have a `baseline` module of its own, and need not wait for NumPy.
"""

import importlib.util
from pathlib import Path

import pytest

_OPTIONS = {
    "backend": ("append", "run WebNN conformance cases on this backend"),
    "command": ("append", "run them on this program, over the backend protocol"),
    "set": ("append", "a backend setting, KEY=VALUE"),
    "cases": ("append", "a fixture file or folder (default: the core suite)"),
    "op": ("append", "only the cases that use this operator"),
    "suite": ("append", "run this suite, made on demand"),
    "match": ("append", "only the cases whose whole name matches, with * for any text"),
    "data-type": ("append", "only the cases whose first operator's data has this type"),
    "level": ("append", "only the cases of this level: required, optional or advisory"),
    "tag": ("append", "only the cases with this tag"),
    "partial": ("store_true", "the engine does not claim WebNN: all that it declines is skipped"),
    "expect": ("store", "a file of known failures"),
    "timeout": ("store", "seconds allowed for one case"),
    "strict": ("store_true", "count advisory cases that differ as failures"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("baseline", "WebNN conformance")
    for name, (action, text) in _OPTIONS.items():
        group.addoption(f"--baseline-{name}", action=action, help=text)


def pytest_configure(config: pytest.Config) -> None:
    given = [name for name in _OPTIONS if config.getoption(f"--baseline-{name}") not in (None, False)]
    if not given or config.option.help:
        return
    for name in given:  # as when a CI variable is not set
        if (value := config.getoption(f"--baseline-{name}")) == "" or (isinstance(value, list) and "" in value):
            raise pytest.UsageError(f"--baseline-{name} is empty")
    for name in ("backend", "command"):
        if (count := len(config.getoption(f"--baseline-{name}") or ())) > 1:
            raise pytest.UsageError(f"--baseline-{name} is given {count} times, but a run tests only one backend")
    if "backend" not in given and "command" not in given:
        raise pytest.UsageError(f"--baseline-{given[0]} needs --baseline-backend=NAME or --baseline-command=CMD")
    origin = getattr(importlib.util.find_spec("baseline"), "origin", None)
    if origin is None or not Path(origin).with_name("plugin").joinpath("session.py").exists():
        raise pytest.UsageError(f"{origin} hides webnn-baseline's package; rename it, or run baseline validate")

    from baseline.plugin.session import ConformanceSession

    config.pluginmanager.register(ConformanceSession(config), "baseline-session")
