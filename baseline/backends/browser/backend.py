"""The browser backend: each graph goes to page.js, which hands it to MLGraphBuilder."""

import json
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from ...core.data_types import Array
from ...fixtures.case import Case
from ...graph.model import CaseGraph
from ...ops.traits import FOUR_BIT
from ...support.errors import Unsupported
from ..interface import Backend, Built, Reproducer, Unavailable, check_setting
from ..support import check_support
from .discovery import find_browser
from .launch import browser_version, flags_without_paths, open_page
from .messages import decode_tensor, encode_graph, encode_tensor
from .reproducer import page_source
from .scratch import ScratchFolder

_PIECE = 1 << 19  # characters in one message; the DevTools pipe is slow with long ones
_DOWNLOADS_A_SECOND = 10  # Chromium drops any more without a word


class Browser(Backend):
    extension_types = FOUR_BIT

    def __init__(self, executable: str = "", flags: str = "", device: str = "cpu") -> None:
        self._device = check_setting("device", device, ("cpu", "gpu", "npu"))
        executable = find_browser(executable)
        self._settings = {"flags": flags_without_paths(flags), "device": device}
        with ExitStack() as stack:
            self._scratch = stack.enter_context(ScratchFolder())
            self._page = stack.enter_context(open_page(executable, flags, self._scratch))
            self._page.add_script_tag(content=files(__package__).joinpath("page.js").read_text("utf-8"))
            started = self._page.evaluate("device => start(device)", device)
            if "problem" in started:
                raise Unavailable(
                    f"{executable} has no WebNN backend for device {device}: {started['problem']}. Some builds, such "
                    "as Debian's Chromium, leave it out; name a recent Chrome or Edge with --set executable=PATH"
                )
            if device != "cpu" and device not in (devices := self._page.evaluate("devicesForConvolution()")):
                raise Unavailable(f"{executable} does not use the {device}: {_placement(devices)} for a convolution")
            self._resources = stack.pop_all()
        self._name, self._limits = started["name"], json.loads(started["limits"])
        self._in_page: object = None  # stands for the graph that the page has built
        self._downloaded_at: deque[float] = deque(maxlen=_DOWNLOADS_A_SECOND)

    def describe(self) -> Mapping[str, Any]:
        return {"name": self._name, "version": browser_version(self._page), "settings": self._settings}

    def build(self, graph: CaseGraph) -> Built:
        is_valid, token = check_support(graph, self._limits), object()

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            request: dict[str, Any] = {}
            # The page will not read a file that has changed, so each is new.
            with tempfile.NamedTemporaryFile(dir=self._scratch.path, delete=False) as bulk:
                if self._in_page is not token:  # with the first run, which saves a round trip
                    request["graph"] = encode_graph(graph, bulk)
                if is_valid:  # if an invalid graph builds, the browser has already accepted it
                    # dispatch() refuses an input that no output depends on.
                    request["feeds"] = [encode_tensor(name, inputs[name], bulk) for name in graph.needed_inputs]
            self._in_page = None
            outputs = self._outputs(self._exchange(json.dumps(request), Path(bulk.name)))
            self._in_page = token
            return outputs

        return run

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        *earlier, last = cases
        check_support(last.graph, self._limits)
        seen = [case for case in earlier if self._takes(case.graph)]
        return Reproducer(".html", page_source([*seen, last], self._device, self._settings["flags"]))

    def close(self) -> None:
        self._resources.close()

    def _takes(self, graph: CaseGraph) -> bool:
        try:
            check_support(graph, self._limits)
        except Unsupported:
            return False
        return True

    def _outputs(self, reply: Mapping[str, Any]) -> dict[str, Array]:
        # Leaving the worker makes the case a crash, and gets the next one a fresh browser.
        if "lost" in reply:
            raise SystemExit(f"the WebNN context was lost: {reply['lost']}")
        if "error" in reply:
            name = reply["error"]
            raise (TypeError if name == "TypeError" else type(name, (Exception,), {}))(reply["message"])
        if "devices" in reply:
            raise Unsupported(f"the graph does not run on the {self._device} alone: {_placement(reply['devices'])}")
        bulk = self._download() if any("offset" in output["data"] for output in reply["outputs"]) else b""
        return {output["name"]: decode_tensor(output, bulk) for output in reply["outputs"]}

    def _download(self) -> bytes:
        if len(self._downloaded_at) == _DOWNLOADS_A_SECOND:
            time.sleep(max(0, self._downloaded_at[0] + 1 - time.monotonic()))
        with _ending_with_the_page():
            with self._page.expect_download(timeout=0) as expected:
                self._page.evaluate("download()")
            content = expected.value.path().read_bytes()
            expected.value.delete()
        self._downloaded_at.append(time.monotonic())
        return content

    def _exchange(self, request: str, bulk: Path) -> Any:
        *early, last = (request[i : i + _PIECE] for i in range(0, len(request), _PIECE))
        with _ending_with_the_page():
            if bulk.stat().st_size:
                self._page.set_input_files("input", bulk, timeout=0)
            for piece in early:
                self._page.evaluate("piece => receive(piece)", piece)
            pieces = [self._page.evaluate(f"piece => answer(piece, {_PIECE})", last)]
            while len(pieces[-1]) == _PIECE:
                pieces.append(self._page.evaluate(f"nextPiece({_PIECE})"))
        bulk.unlink()
        return json.loads("".join(pieces))


@contextmanager
def _ending_with_the_page() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the page catches all that WebNN throws, so this is the browser's own end
        raise SystemExit(f"the browser's page died: {error}") from None


def _placement(devices: Sequence[str]) -> str:
    return f"MLGraph.devices says {' and '.join(devices) or 'nothing'}"
