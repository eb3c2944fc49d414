"""The JUnit XML report, for CI systems."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from ..failures.result import Result
from ..failures.verdict import CRASHES, Status
from ..support.files import atomic_text_file
from ..support.text import printable
from .run import Run

_INCOMPLETE = "incomplete"


def _outcome(result: Result) -> str:
    """Return the name of the XML element that describes a result, or an empty string for a pass."""
    if result.get("finding"):
        return "error" if result["status"] in (*CRASHES, Status.INVALID, _INCOMPLETE) else "failure"
    return "" if result["status"] == Status.PASS else "skipped"


def _attributes(**values: object) -> str:
    return "".join(f" {key}={quoteattr(printable(str(value)))}" for key, value in values.items())


def _tests(run: Run) -> Iterator[Result]:
    """Yield the results, and a failing test if the run is incomplete, since a CI system sees only tests."""
    yield from run.results()
    if run.why_not_a_pass:
        name, message = "the run is complete", run.why_not_a_pass
        yield Result(name=name, operators=["baseline"], status=_INCOMPLETE, message=message, finding=True)


def write_junit(run: Run, path: Path) -> None:
    """Write a run as one test suite, with a test for each case."""
    counts = Counter(map(_outcome, _tests(run)))
    totals = _attributes(
        tests=counts.total(), failures=counts["failure"], errors=counts["error"], skipped=counts["skipped"]
    )
    with atomic_text_file(path) as file:
        file.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites{totals}>\n')
        file.write(f"<testsuite{_attributes(name=run.title)}{totals}>\n<properties>")
        properties = {"backend": run.backend, "engine": run.title, "stopped": run.incomplete or None}
        for name, value in (properties | {"judged": run.judged}).items():
            file.write("" if value is None else f"<property{_attributes(name=name, value=value)}/>")
        file.write("</properties>\n")
        for result in _tests(run):
            file.write(f"<testcase{_attributes(classname='+'.join(result['operators']), name=result['name'])}>")
            if tag := _outcome(result):
                known = f"known: {result['known']}\n" if "known" in result else ""
                text = f"{known}{result['status']}: {result['message']}"
                body = escape(printable(f"{text}\n{result.get('rerun', '')}".strip()))
                file.write(f"<{tag}{_attributes(type=result['status'], message=text.splitlines()[0])}>{body}</{tag}>")
            file.write("</testcase>\n")
        file.write("</testsuite>\n</testsuites>\n")
