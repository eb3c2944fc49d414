"""A temporary folder that is removed even if its owner is killed, as a worker is after a time-out or Ctrl-C.

Run as a script, this file is the watcher process, which removes the folder when the owner's end of a pipe closes.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time

_WATCHER = (sys.executable, "-I", "-S", __file__)


class ScratchFolder:
    """A context manager for a new private folder, `path`, inside `parent` or the system's temporary folder."""

    def __init__(self, parent: str | None = None) -> None:
        self.path = tempfile.mkdtemp(prefix="baseline-", dir=parent)
        watched, self._pipe = os.pipe()
        quiet = subprocess.DEVNULL
        subprocess.run([*_WATCHER, "detach", self.path], stdin=watched, stdout=quiet, stderr=quiet, check=False)
        os.close(watched)

    def __enter__(self) -> "ScratchFolder":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._pipe)


def _watch(path: str) -> None:
    sys.stdin.buffer.read()
    for _ in range(50):  # a browser that is being killed may still write to the folder
        if not os.path.exists(path):
            return
        shutil.rmtree(path, ignore_errors=True)
        time.sleep(0.1)


if __name__ == "__main__":
    # All descendants of a worker are killed with it, so the watcher is started by a process that exits at once.
    if sys.argv[1] == "detach":
        subprocess.Popen([*_WATCHER, "watch", sys.argv[2]], start_new_session=True)
    else:
        _watch(sys.argv[2])
