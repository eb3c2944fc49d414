"""Runs the Node program. It declines invalid graphs, as only the reference knows all rules, and writes reproducers.

Other requests, and their replies, pass unchanged.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, cast

from ...formats.lowering import descriptors_or_decline
from ...support.errors import Unsupported
from ..protocol import Reply, ReplyKind, reply_of
from ..wire import Feature, encode_reply, read_requests, requested_cases, requested_graph
from .reproducer import reproducer


def guard(node: str, kind: str, modules: str) -> None:
    def own_reply(request: Mapping[str, Any], tail: bytes) -> Reply | None:
        if Feature.REPRODUCE in request:
            cases = requested_cases(request)
            return reply_of(lambda: Reply(ReplyKind.REPRODUCER, reproducer=reproducer(cases, node, kind, modules)))
        try:
            if "graph" in request:
                descriptors_or_decline(requested_graph(request, tail))
        except Unsupported as reason:
            return Reply(ReplyKind.UNSUPPORTED, str(reason))
        return None

    argv = [node, str(Path(__file__).with_name("main.mjs")), kind, modules]
    # Node makes its standard output non-blocking, so it must not share ours.
    program = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    follower = threading.Thread(target=_end_with, args=(program,))
    follower.start()
    # A write to a closed pipe raises BrokenPipeError on POSIX, but a plain OSError (EINVAL) on Windows.
    with contextlib.suppress(OSError), cast(IO[bytes], program.stdin) as requests:
        for request, frame in read_requests(sys.stdin.buffer):
            if reply := own_reply(request, frame.tail):
                encode_reply(request["id"], reply).write(sys.stdout.buffer)
            else:
                frame.write(requests)
    follower.join()


def _end_with(program: subprocess.Popen[bytes]) -> None:
    """Pass on the program's replies, and end as it does, so that the runner reports its exit status or signal."""
    with contextlib.suppress(OSError):
        while chunk := os.read(cast(IO[bytes], program.stdout).fileno(), 1 << 16):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    status = program.wait()
    if status < 0:
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    guard(*sys.argv[1:])
