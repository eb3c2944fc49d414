"""Running graphs in a browser. Each graph is sent to page.js, which passes it to MLGraphBuilder."""

import json
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from ...core.data_types import Array
from ...fixtures.case import Case
from ...graph.model import CaseGraph
from ...ops.traits import FOUR_BIT
from ...support.errors import Unsupported
from ..interface import Backend, Built, Reproducer, Unavailable, check_setting
from ..support_limits import check_support, is_valid
from .discovery import find_browser
from .launch import browser_version, flags_without_paths, open_page
from .messages import decode_tensor, encode_graph, encode_tensor
from .reproducer import page_source
from .scratch import ScratchFolder

_MIN_FILE_BYTES = 1 << 17  # from this total on, tensors go in a file, since the DevTools pipe is slow
_MAX_DOWNLOADS_PER_SECOND = 10  # Chromium silently drops any more


class Browser(Backend):
    """A backend that drives a browser's WebNN through Playwright.

    Its settings are `executable` (the browser), `flags` (added to its command line) and `device` (cpu, gpu or npu).
    """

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
        self._in_page: object = None  # the token of the graph that the page has built
        self._downloaded_at: deque[float] = deque(maxlen=_MAX_DOWNLOADS_PER_SECOND)

    def describe(self) -> Mapping[str, Any]:
        return {"name": self._name, "version": browser_version(self._page), "settings": self._settings}

    def build(self, graph: CaseGraph) -> Built:
        """Return a function that runs the graph in the page. The page builds it during the first run."""
        check_support(graph, self._limits)
        is_runnable, token = is_valid(graph), object()
        is_large = sum(array.nbytes for array in graph.inputs.values()) >= _MIN_FILE_BYTES

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            request: dict[str, Any] = {}
            # The page refuses to read a file that has changed, so each run gets a new one.
            with tempfile.NamedTemporaryFile(dir=self._scratch.path, delete=False) as tensor_file:
                file = tensor_file if is_large else None
                if self._in_page is not token:  # building in the first run's request saves a round trip
                    request["graph"] = encode_graph(graph, file)
                if is_runnable:  # an invalid graph is only built, to see whether the browser refuses it
                    # dispatch() refuses an input that no output depends on.
                    request["feeds"] = [encode_tensor(name, inputs[name], file) for name in graph.needed_inputs]
            self._in_page = None
            outputs = self._outputs(self._exchange(json.dumps(request), Path(tensor_file.name)))
            self._in_page = token
            return outputs

        return run

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return a standalone HTML page that runs the cases."""
        *earlier, last = cases
        check_support(last.graph, self._limits)
        sent = []
        for case in earlier:
            with suppress(Unsupported):  # a declined case never reached the browser
                check_support(case.graph, self._limits)
                sent.append(case)
        return Reproducer(".html", page_source([*sent, last], self._device, self._settings["flags"]))

    def close(self) -> None:
        self._resources.close()

    def _outputs(self, reply: Mapping[str, Any]) -> dict[str, Array]:
        """Return the outputs in a reply from page.js, or raise the error that it reports."""
        # Exiting the worker reports the case as a crash, and gives the next case a fresh browser.
        if "lost" in reply:
            raise SystemExit(f"the WebNN context was lost: {reply['lost']}")
        if "error" in reply:
            name = reply["error"]  # reports show the exception's class name, such as NotSupportedError
            raise (TypeError if name == "TypeError" else type(name, (Exception,), {}))(reply["message"])
        if "devices" in reply:
            raise Unsupported(f"the graph does not run on the {self._device} alone: {_placement(reply['devices'])}")
        tensor_file = self._download() if any("offset" in output["data"] for output in reply["outputs"]) else b""
        return {output["name"]: decode_tensor(output, tensor_file) for output in reply["outputs"]}

    def _download(self) -> bytes:
        """Return the bytes of the last run's outputs, which the page offers as a download when they are large."""
        if len(self._downloaded_at) == _MAX_DOWNLOADS_PER_SECOND:
            time.sleep(max(0, self._downloaded_at[0] + 1 - time.monotonic()))
        with _exit_if_page_crashes():
            with self._page.expect_download(timeout=0) as expected:
                self._page.evaluate("download()")
            content = expected.value.path().read_bytes()
            expected.value.delete()
        self._downloaded_at.append(time.monotonic())
        return content

    def _exchange(self, request: str, tensor_file: Path) -> Any:
        """Send page.js a JSON request and its file of tensors, delete the file, and return the parsed reply."""
        with _exit_if_page_crashes():
            if tensor_file.stat().st_size:
                self._page.set_input_files("input", tensor_file, timeout=0)
            reply = self._page.evaluate("request => answer(request)", request)
        tensor_file.unlink()
        return json.loads(reply)


@contextmanager
def _exit_if_page_crashes() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # page.js catches all that WebNN throws, so the page itself has crashed
        raise SystemExit(f"the browser's page died: {error}") from None


def _placement(devices: Sequence[str]) -> str:
    return f"MLGraph.devices says {' and '.join(devices) or 'nothing'}"
