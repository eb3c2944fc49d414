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
    "python": ("store", "a command that starts the Python in which the backend runs"),
    "cases": ("append", "a fixture file or folder (default: the core suite)"),
    "op": ("append", "only the cases that use this operator"),
    "suite": ("append", "generate and run this suite"),
    "match": ("append", "only the cases whose whole name matches, with * for any text"),
    "data-type": ("append", "only the cases whose first operator's main input has this type"),
    "level": ("append", "only the cases of this level: required, optional or advisory"),
    "tag": ("append", "only the cases with this tag"),
    "skip-tag": ("append", "leave out the cases with this tag"),
    "only": ("append", "an operator that the engine has; cases with any other are left out"),
    "partial": ("store_true", "skip whatever the engine declines, and leave out invalid graphs"),
    "expect": ("store", "a file of known failures"),
    "timeout": ("store", "seconds allowed for one case"),
    "strict": ("store_true", "also fail for differences that the spec allows"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the --baseline-* options."""
    group = parser.getgroup("baseline", "WebNN conformance")
    for name, (action, text) in _OPTIONS.items():
        group.addoption(f"--baseline-{name}", action=action, help=text)


def pytest_configure(config: pytest.Config) -> None:
    """Check the options, and load the rest of the plugin if any is given."""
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

    from baseline.plugin.session import ConformancePlugin

    config.pluginmanager.register(ConformancePlugin(config), "baseline-session")
