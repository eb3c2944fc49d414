"""The tutorial works as written, from an empty folder to a mended bug."""

import re
import shlex

import pytest
from helpers import ROOT, baseline


@pytest.mark.whole_suite
def test_the_tutorial(tmp_path):
    engine, statuses = tmp_path / "my_engine.py", []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text(), re.S | re.M):
        if language == "python":
            engine.write_text(text)
        elif language == "diff":
            old, new = (line[1:] for line in text.splitlines())
            engine.write_text(engine.read_text().replace(old, new))
        elif language == "console":
            command, _, shown = text.partition("\n")
            done = baseline(*shlex.split(command.removeprefix("$ baseline")), cwd=tmp_path)
            assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), done.stdout, re.S), done.text
            statuses.append(done.returncode)
    assert statuses == [0, 1, 1, 0]
