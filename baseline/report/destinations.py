"""The files that reports are written to. A report replaces only an earlier report of its own kind."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..fixtures.reading import JSON_REPORT_START
from ..support.errors import InputError
from ..support.files import open_descriptor
from ..support.overwriting import guard_report
from .html import TITLE, write_html
from .json_report import write_json
from .junit import write_junit
from .run import Run
from .templates import page_start

_JUNIT_START = re.compile(
    r'<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite [^>]*>\s*<properties>\s*<property name="backend"'
)
_STARTS = {"--json": JSON_REPORT_START, "--junit": _JUNIT_START, "--html": page_start(TITLE)}


class Destinations:
    """The reports that a command was asked to write. Raises InputError if one would replace another kind of file."""

    def __init__(self, json: Path | None, junit: Path | None, html: Path | None) -> None:
        self._paths = {option: path for option, path in zip(_STARTS, (json, junit, html)) if path}
        self.takes_standard_output = any(open_descriptor(path) == 1 for path in self._paths.values())
        for option, path in self._paths.items():
            guard_report(path, _STARTS[option], option)

    def write(self, runs: Sequence[Run]) -> None:
        """Write every report. If one cannot be written, write the others before raising InputError."""
        if len(runs) > 1 and self._paths.keys() - {"--html"}:
            raise InputError(
                "--json and --junit merge the shards of one run, but these reports come from several runs: "
                "their engines, settings or selected cases differ, or a shard is given twice"
            )
        problems = []
        for option, path in self._paths.items():
            try:
                guard_report(path, _STARTS[option], option)  # again, since the file may have changed during the run
                if option == "--html":
                    write_html(runs, path)
                else:
                    (write_json if option == "--json" else write_junit)(runs[0], path)
            except InputError as error:
                problems.append(str(error))
        if problems:
            raise InputError("\n".join(problems))
