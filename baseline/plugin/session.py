"""Collecting and running cases under pytest. Each pytest-xdist worker has its own backend process."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from ..backends.catalog import choose_launch
from ..backends.worker import DEFAULT_TIMEOUT, BackendDown
from ..failures.verdict import DECLINED, Status
from ..generate import SUITES
from ..report.run import NOTHING_RAN
from ..support.errors import InputError
from ..support.text import printable
from ..validate.criteria import Criteria
from ..validate.entries import Selected
from ..validate.expectations import Expectations, describe_unmatched
from ..validate.runner import Runner
from ..validate.selection import Selection

_STATUS = "webnn-status"


class ConformancePlugin:
    """The pytest hooks and the state that all cases of one pytest process share."""

    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        try:
            (backend,), (command,) = option.baseline_backend or [None], option.baseline_command or [None]
            settings, only = option.baseline_set or (), option.baseline_only or ()
            launch = choose_launch(backend, command, settings, only, option.baseline_python)
            paths = [Path(path) for path in option.baseline_cases or ()]
            if not set(suites := option.baseline_suite or ()) <= set(SUITES):
                raise InputError(f"--baseline-suite takes one of {', '.join(SUITES)}")
            wanted = option.baseline_match, option.baseline_data_type, option.baseline_level, option.baseline_tag
            criteria = Criteria.of(*(values or () for values in (*wanted, option.baseline_skip_tag)))
            selection = Selection.of(paths, option.baseline_op or (), suites=suites, criteria=criteria)
            self.selection = replace(selection, partial=option.baseline_partial).for_engine(launch.only or None)
            expect = Path(option.baseline_expect) if option.baseline_expect else None
            self.expectations = Expectations(expect, strict=option.baseline_strict)
            self.selection.survey(self.expectations.notice)
            if not 0 < (timeout := float(option.baseline_timeout or DEFAULT_TIMEOUT)) <= 1e6:
                raise InputError("--baseline-timeout takes a number of seconds above 0, and at most 1000000")
            self.runner = Runner(launch, timeout, expectations=self.expectations, partial=option.baseline_partial)
        except (InputError, ValueError) as error:
            raise pytest.UsageError(printable(str(error))) from None
        config.add_cleanup(lambda: self.runner.__exit__(None, None, None))
        self._statuses: set[object] = set()
        self.start_error: BackendDown | None = None  # from collecting; the first test reports it

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Add the conformance cases to the tests that pytest has collected."""
        report = yield
        if isinstance(collector, pytest.Session):
            report.result.append(_Suite.from_parent(collector, name="webnn", nodeid="webnn", owner=self))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Record each case's status. Under pytest-xdist, only these reports reach the main process."""
        self._statuses.update(value for key, value in report.user_properties if key == _STATUS)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Turn a run in which every case was declined into an error."""
        if self._nothing_ran and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        """Say if no case ran, and list the entries of the expectation file that match no case."""
        if self._nothing_ran:
            terminalreporter.write_line(f"error: {NOTHING_RAN}", red=True)
        if text := describe_unmatched(self.expectations, self.selection):
            terminalreporter.write_line(printable(text), yellow=True)

    @property
    def _nothing_ran(self) -> bool:
        return bool(self._statuses) and self._statuses <= set(DECLINED)


class _Suite(pytest.Collector):
    """The collector that makes a test of each selected case."""

    def __init__(self, *, owner: ConformancePlugin, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.owner = owner

    def collect(self) -> list[pytest.Item]:
        try:
            if (selection := self.owner.runner.narrow(self.owner.selection)) is not self.owner.selection:
                selection.survey()
                self.owner.selection = selection
        except BackendDown as error:
            self.owner.start_error = error
        except InputError as error:
            raise self.CollectError(printable(str(error))) from None
        return [
            _CaseItem.from_parent(self, name=printable(entry.name, one_line=True), entry=entry, owner=self.owner)
            for entry in self.owner.selection.entries()
        ]


class _CaseItem(pytest.Item):
    """The test for one case."""

    def __init__(self, *, entry: Selected, owner: ConformancePlugin, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._entry, self._owner = entry, owner

    def runtest(self) -> None:
        try:
            if self._owner.start_error:
                raise self._owner.start_error
            result = self._owner.runner.run(self._entry)
        except BackendDown as error:
            self.session.shouldfail = printable(str(error))
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        self._owner.expectations.apply(result)
        self.user_properties.append((_STATUS, str(result["status"])))
        text = printable(f"{result['status']}: {result['message']}")
        if result.get("finding"):
            rerun = f"\nrerun: {printable(result['rerun'])}" if "rerun" in result else ""
            pytest.fail(text + rerun, pytrace=False)
        if result["status"] == Status.UNSUPPORTED:
            pytest.skip(text)
        if result["status"] != Status.PASS:
            pytest.xfail(printable(result.get("known", "")) or text)

    def reportinfo(self) -> tuple[str, None, str]:
        return self._entry.place, None, self.name
