"""Running graphs in a browser. Each graph is sent to page.mjs, which passes it to MLGraphBuilder."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.data_types import Array
from ...fixtures.case import Case
from ...formats.javascript import call_arguments
from ...graph.model import CaseGraph, Graph
from ...ops.traits import FOUR_BIT
from ...support.errors import Unsupported
from ..interface import Backend, Built, Reproducer, Unavailable, check_setting
from ..support_limits import check_support, is_valid
from .host import Host
from .reproducer import page_source


class Browser(Backend):
    """A backend that drives a browser's WebNN through Playwright.

    Its settings are `executable` (the browser), `flags` (added to its command line) and `device` (cpu, gpu or npu).
    """

    extension_types = FOUR_BIT

    def __init__(self, executable: str = "", flags: str = "", device: str = "cpu") -> None:
        self._device = check_setting("device", device, ("cpu", "gpu", "npu"))
        self._host = Host(Path(__file__).with_name("page.mjs"), executable=executable, flags=flags, start=[device])
        try:
            self._check_device()
        except BaseException:
            self.close()
            raise
        self._limits = json.loads(self._host.started["limits"])
        self._in_page: object = None  # the token of the graph that the page has built

    def describe(self) -> Mapping[str, Any]:
        name, _, version = self._host.browser.rpartition(" ")
        return {"name": name, "version": version, "settings": self._host.settings | {"device": self._device}}

    def build(self, graph: CaseGraph) -> Built:
        """Return a function that runs the graph in the page. The page builds it during the first run."""
        check_support(graph, self._limits)
        is_runnable, token = is_valid(graph), object()

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            to_build = None if self._in_page is token else _builder_calls(graph)
            # An invalid graph is only built, to see whether the browser refuses it. dispatch() refuses an input that
            # no output depends on.
            feeds = {name: inputs[name] for name in graph.needed_inputs} if is_runnable else None
            self._in_page = None
            reply = self._host.call("run", to_build, feeds)
            if "devices" in reply:
                raise Unsupported(f"the graph does not run on the {self._device} alone: {_placement(reply['devices'])}")
            self._in_page = token
            return dict(reply["outputs"])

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
        return Reproducer(".html", page_source([*sent, last], self._device, self._host.settings["flags"]))

    def close(self) -> None:
        self._host.close()

    def _check_device(self) -> None:
        """Raise Unavailable unless the browser has WebNN, and uses the chosen device."""
        executable, device = self._host.executable, self._device
        if problem := self._host.started.get("problem"):
            raise Unavailable(
                f"{executable} has no WebNN backend for device {device}: {problem}. Some builds, such as Debian's "
                "Chromium, leave it out; name a recent Chrome or Edge with --set executable=PATH"
            )
        if device != "cpu" and device not in (devices := self._host.call("devicesForConvolution")):
            raise Unavailable(f"{executable} does not use the {device}: {_placement(devices)} for a convolution")


def _builder_calls(graph: Graph) -> dict[str, Any]:
    """Return the graph as its inputs and constants, a list of MLGraphBuilder calls, and its outputs' names."""
    sources = [
        (name, graph.weights[name] if name in graph.constants else {"dataType": x.data_type, "shape": x.shape})
        for name, x in graph.sources.items()
    ]
    calls = [
        {
            "method": node.name,
            "arguments": [*call_arguments(graph, node, lambda name: {"$operand": name}).values()],
            "outputs": node.outputs,
        }
        for node in graph.nodes
    ]
    return {"sources": sources, "calls": calls, "outputs": list(graph.outputs)}


def _placement(devices: Sequence[str]) -> str:
    return f"MLGraph.devices says {' and '.join(devices) or 'nothing'}"
