"""Finding the cause of a crash in a backend's standard error."""

import shlex
import sys

import pytest
from helpers import case, validate, write_cases

from baseline.backends.stderr_tail import StderrTail

BACKTRACE = "".join(f"  {i}: some::frame\n      at ./src/lib.rs:{i}\n" for i in range(200))
PANIC = "thread 'main' panicked at src/pool.rs:9:5:\nindex out of bounds\n"


@pytest.mark.parametrize("chunk", [7, 1 << 16])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            PANIC + BACKTRACE + "panicked at core.rs:1:1:\nno unwind\n",
            "panicked at src/pool.rs:9:5: index out of bounds",
        ),
        (PANIC.replace("\n", "\r\n"), "panicked at src/pool.rs:9:5: index out of bounds"),
        ("terminate called after throwing 'E'\n  what():  bad\n", "terminate called after throwing 'E' what(): bad"),
        ("engine: a.c:3: f: Assertion `n > 0' failed.\n", "Assertion `n > 0' failed."),
        ("==1==ERROR: AddressSanitizer: heap-use-after-free\n", "ERROR: AddressSanitizer: heap-use-after-free"),
        ("KeyError: 1\nRangeError: too long\n", "RangeError: too long"),
        ("loading\n", ""),
    ],
)
def test_the_cause_is_kept_despite_a_long_backtrace(text, cause, chunk):
    tail, data = StderrTail(), (BACKTRACE + text + BACKTRACE).encode()
    for start in range(0, len(data), chunk):
        tail.add(data[start : start + chunk])
    assert tail.cause == cause
    assert tail.end.endswith("lib.rs:199")
    tail.begin_request()
    tail.add(b"bye\n")
    assert tail.cause == ""


def test_a_crash_is_grouped_by_its_cause(tmp_path):
    (tmp_path / "dies.py").write_text(f"import sys; input(); sys.exit({PANIC + BACKTRACE!r})")
    command = shlex.join([sys.executable, "-S", str(tmp_path / "dies.py")])
    done = validate(tmp_path, write_cases(tmp_path, case()), "--command", command)
    assert done.report["cases"][0]["cause"].endswith("index out of bounds")
    assert "panicked at src/pool.rs:9:5: index out of bounds" in " ".join(
        done.stdout.partition("Found 1 likely cause")[2].split()
    )
