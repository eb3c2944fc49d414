"""A temporary folder that goes away even if its owner is killed, as a worker is after a time-out or Ctrl-C.

Run as a script, this is the watcher: it removes the folder when the owner's end of a pipe closes.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time

_WATCHER = (sys.executable, "-I", "-S", __file__)


class ScratchFolder:
    def __init__(self, parent: str | None = None) -> None:
        self.path = tempfile.mkdtemp(prefix="baseline-", dir=parent)
        watched, self._lifeline = os.pipe()
        quiet = subprocess.DEVNULL
        subprocess.run([*_WATCHER, "detach", self.path], stdin=watched, stdout=quiet, stderr=quiet, check=False)
        os.close(watched)

    def __enter__(self) -> "ScratchFolder":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lifeline)


def _watch(path: str) -> None:
    sys.stdin.buffer.read()
    for _ in range(50):  # a dying browser may still write to the folder
        if not os.path.exists(path):
            return
        shutil.rmtree(path, ignore_errors=True)
        time.sleep(0.1)


if __name__ == "__main__":
    if sys.argv[1] == "detach":  # the runner kills all of a worker's descendants, so the watcher must not be one
        subprocess.Popen([*_WATCHER, "watch", sys.argv[2]], start_new_session=True)
    else:
        _watch(sys.argv[2])
