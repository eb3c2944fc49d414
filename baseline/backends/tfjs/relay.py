"""The worker process of the TensorFlow.js backends, which relays the line protocol to the Node program main.mjs.

It answers two kinds of request itself: it declines invalid graphs, since only the Python code can validate them, and it
writes reproducers.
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
from ..wire import Feature, Frame, encode_reply, read_requests, requested_cases, requested_graph
from .reproducer import reproducer


def relay(node: str, kind: str, modules: str) -> None:
    """Start main.mjs with the executable `node`, and relay requests to it until standard input ends."""

    def local_reply(request: Mapping[str, Any], tail: bytes) -> Reply | None:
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
    # Node makes its standard output non-blocking, so it gets a pipe instead of sharing this process's.
    program = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    forwarder = threading.Thread(target=_forward_replies, args=(program,))
    forwarder.start()
    # A write to a closed pipe raises BrokenPipeError on POSIX, but a plain OSError (EINVAL) on Windows.
    with contextlib.suppress(OSError), cast(IO[bytes], program.stdin) as requests:
        for request, line, tail in read_requests(sys.stdin.buffer):
            if reply := local_reply(request, tail):
                encode_reply(request["id"], reply).write(sys.stdout.buffer)
            else:
                Frame(line, [tail]).write(requests)
    forwarder.join()


def _forward_replies(program: subprocess.Popen[bytes]) -> None:
    """Copy Node's replies to standard output, then exit with Node's status or signal, for the crash report."""
    with contextlib.suppress(OSError):
        while chunk := os.read(cast(IO[bytes], program.stdout).fileno(), 1 << 16):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    status = program.wait()
    if status < 0:
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    relay(*sys.argv[1:])
