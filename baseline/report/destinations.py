"""Where reports go. A report replaces only a report of its own kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..fixtures.reading import JSON_REPORT_START
from ..support.errors import InputError
from ..support.files import is_stream, open_descriptor, read_start
from .html import write_html
from .json_report import check_holds_no_other_shard, write_json
from .junit import write_junit
from .run import Run

_JUNIT_START = re.compile(
    r'<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite [^>]*>\s*<properties>\s*<property name="backend"'
)
_HTML_START = re.compile(r"<!doctype html>.{0,1000}<title>WebNN conformance report</title>", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Destinations:
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.json, self.junit, self.html) if path]

    @property
    def takes_standard_output(self) -> bool:
        return any(open_descriptor(path) == 1 for path in self.paths)

    def check(self) -> None:
        for option, path, start in (
            ("--json", self.json, JSON_REPORT_START),
            ("--junit", self.junit, _JUNIT_START),
            ("--html", self.html, _HTML_START),
        ):
            if (
                path
                and not is_stream(path)
                and path.exists()
                and path.stat().st_size
                and not start.match(read_start(path))
            ):
                raise InputError(
                    f"{path}: not overwritten, as it is not a report that {option} wrote; "
                    f"{option} takes the name of the file to write"
                )

    def write(self, runs: Sequence[Run]) -> None:
        """One that cannot be written does not cost the others."""
        if len(runs) > 1 and (self.json or self.junit):
            raise InputError(
                "--json and --junit merge the shards of one run, but these reports come from several runs: "
                "their engines, settings or selected cases differ, or a shard is given twice"
            )
        problems = []
        for single in (Destinations(json=self.json), Destinations(junit=self.junit), Destinations(html=self.html)):
            try:
                single.check()  # again: a run takes time
                if single.json:
                    write_json(runs[0], single.json)
                if single.junit:
                    write_junit(runs[0], single.junit)
                if single.html:
                    write_html(runs, single.html)
            except InputError as error:
                problems.append(str(error))
        if problems:
            raise InputError("\n".join(problems))

    def check_merge(self, runs: Sequence[Run]) -> None:
        if self.json and not is_stream(self.json) and self.json.exists() and self.json.stat().st_size:
            check_holds_no_other_shard(self.json, runs[0])
