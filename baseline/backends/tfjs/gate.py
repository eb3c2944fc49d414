"""Runs a protocol program, and declines invalid graphs before they reach it.

Only the reference knows all of WebNN's rules. Other requests pass unchanged, and the program writes its own replies.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO, cast

from ...core.errors import Unsupported
from ...fixtures.json_files import loads
from ...formats.lowering import descriptors_or_decline
from ..protocol import Reply, ReplyKind, decode_request, encode_reply


def guard(argv: Sequence[str]) -> None:
    program = subprocess.Popen(argv, stdin=subprocess.PIPE)
    follower = threading.Thread(target=_end_with, args=(program,))
    follower.start()
    with contextlib.suppress(BrokenPipeError), cast(IO[bytes], program.stdin) as requests:
        for line in sys.stdin.buffer:
            request = loads(line)
            try:
                descriptors_or_decline(decode_request(request))
            except Unsupported as reason:
                print(json.dumps(encode_reply(request["id"], Reply(ReplyKind.UNSUPPORTED, str(reason)))), flush=True)
            else:
                requests.write(line)
                requests.flush()
    follower.join()


def _end_with(program: subprocess.Popen[bytes]) -> None:
    """End as the program does, so that the runner reports its exit status or signal."""
    status = program.wait()
    if status < 0:
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    guard(sys.argv[1:])
