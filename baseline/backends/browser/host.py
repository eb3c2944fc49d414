"""The host of every engine that runs in a browser: a page whose JavaScript functions Python can call."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...support.errors import Unsupported
from ..interface import Unavailable
from .discovery import find_browser
from .launch import browser_version, flags_without_paths, open_page, webnn_flags
from .server import Server
from .values import decode, encode

# These let WebGPU and WebGL use the browser's software adapter, SwiftShader, where there is no GPU.
WEBGPU_SWITCHES = ("--enable-unsafe-webgpu", "--enable-unsafe-swiftshader")

# For WebAssembly that only drives a GPU. V8 would spend several times the engine's own CPU time on optimizing it.
UNOPTIMIZED_WASM = "--js-flags=--no-wasm-dynamic-tiering --no-wasm-tier-up"

_HOST_FILES = ("index.html", "host.mjs", "values.mjs")
_FRAME = b'<!doctype html><meta charset="utf-8"><script type="module" src="host.mjs"></script>'
_BRANDS = "navigator.userAgentData?.brands.map(({brand}) => brand) ?? []"


class Host:
    """A browser with one page, in which an adapter's JavaScript module drives an engine.

    The page can load the adapter's modules and the engine's packages, and nothing from another host.

    Attributes:
        executable: The browser's path.
        browser: Its name and version, such as "Chromium 158.0.1.2".
        settings: The settings that affect results, as reports show them.
        command_line: The flags with which a user's browser can run the engine, for reproducers.
        needs_new_page: Whether the next call first loads a fresh page. Set it if an error has damaged the engine.
        started: What the adapter's `start` function returned.
        dispatches: How many WebGPU dispatches, WebGL draw calls and WebNN dispatches the last call made.
        console: The last lines that the page printed during the last call.
    """

    def __init__(
        self,
        adapter: Path,
        packages: Mapping[str, Path] | None = None,
        executable: str = "",
        flags: str = "",
        switches: Sequence[str] = (),
        start: Sequence[Any] = (),
    ) -> None:
        """Start the browser, and load the JavaScript module that drives the engine. Raise Unavailable on failure.

        Args:
            adapter: An ES module that exports `start`. It may import "../host.mjs", and the .mjs files beside it.
            packages: The folder of each of the engine's npm packages, by name.
            executable: The user's choice of browser, if any.
            flags: The user's additions to the browser's command line.
            switches: The engine's own additions to it.
            start: The arguments of the adapter's `start`.
        """
        self.executable, self.settings = find_browser(executable), {"flags": flags_without_paths(flags)}
        needed = [switch for switch in switches if switch != UNOPTIMIZED_WASM]
        self.command_line = " ".join([*needed, *webnn_flags(self.settings["flags"])])
        self.dispatches = 0
        self.console: list[str] = []
        self._module, self._start_arguments = adapter.name, start
        self._graphics_adapter: Mapping[str, Any] | None = None
        with ExitStack() as stack:
            folders = {f"engine/{name}": folder for name, folder in (packages or {}).items()}
            self._server = stack.enter_context(Server(folders))
            self._scripts = {
                "frame.html": _FRAME,
                **{name: Path(__file__).with_name(name).read_bytes() for name in _HOST_FILES},
                **{f"adapter/{file.name}": file.read_bytes() for file in adapter.parent.glob("*.mjs")},
            }
            self._page = stack.enter_context(open_page(self.executable, flags, switches))
            self._server.published = dict(self._scripts)
            try:
                self._page.goto(self._server.url + "index.html", timeout=0)
                self.renew()
            except (Exception, SystemExit) as error:
                raise Unavailable(self._without_address(str(error))) from None
            known = [brand for brand in self._page.evaluate(_BRANDS) if brand in ("Google Chrome", "Microsoft Edge")]
            self.browser = f"{(known or ['Chromium'])[0]} {browser_version(self._page)}"
            self._resources = stack.pop_all()

    def renew(self) -> None:
        """Load a fresh page and start the adapter again. The engine then has new memory and a new GPU device."""
        self.needs_new_page = False
        self._evaluate("replaceFrame().then(() => {})")
        self.started = self.call("start", *self._start_arguments)

    def call(self, name: str, *arguments: Any, ignore_gpu_errors: bool = False) -> Any:
        """Call a function that the adapter exports, wait for it, and return its result.

        Arguments and results are JSON values, which may contain arrays, bytes, BigInts, infinities and NaN. In the
        page, an array is `{dataType, shape, data}`, and bytes are a Uint8Array.

        Raises:
            Exception: The function threw an error; or WebGPU reported one that the engine did not capture, unless
                `ignore_gpu_errors`; or an error went uncaught, after which the next call gets a fresh page. The class
                has the JavaScript error's name.
            Unsupported: The function threw an error with this name.
            SystemExit: The page, device or context is gone. The worker's exit reports the case as a crash.
        """
        if self.needs_new_page:
            self.renew()
        server = self._server
        request = {"module": self._module, "name": name, "args": encode(arguments, server.published)}
        reply = json.loads(self._evaluate("request => frames[0].callAdapter(request)", json.dumps(request)))
        received, server.received, server.published = server.received, {}, dict(self._scripts)
        self.dispatches, self.console = reply["dispatches"], reply["console"]
        self._graphics_adapter = reply.get("graphicsAdapter", self._graphics_adapter)
        self.needs_new_page = "needsNewPage" in reply
        if "lost" in reply:
            raise SystemExit(reply["lost"])
        thrown = reply.get("error")
        # After an invalid shader or command, an engine returns zeros, or fails later with a less useful message.
        if not ignore_gpu_errors and not (thrown and thrown["name"] == "Unsupported"):
            thrown = reply.get("gpuError", thrown)
        if thrown:
            raise _error_class(thrown["name"])(self._without_address(thrown["message"]))
        return decode(reply["result"], received)

    def describe_adapter(self) -> dict[str, str]:
        """Return `{"adapter": name}` for the engine's WebGPU device or WebGL context, or `{}` if it has made none."""
        if not (adapter := self._graphics_adapter):
            return {}
        return {"adapter": f"{adapter['name']} ({'software' if adapter['isSoftware'] else 'hardware'})"}

    def close(self) -> None:
        """Stop the browser and the server."""
        self._resources.close()

    def _evaluate(self, expression: str, argument: str = "") -> Any:
        try:
            return self._page.evaluate(expression, argument)
        except Exception as error:  # host.mjs catches all that an engine throws, so the page itself has crashed
            raise SystemExit(f"the browser's page died: {self._without_address(str(error))}") from None

    def _without_address(self, message: str) -> str:
        """Remove the server's address, which differs between runs and would keep equal errors from being grouped."""
        return message.replace(self._server.url, "")


def _error_class(name: str) -> type[Exception]:
    """Return an exception class for a JavaScript error. Reports show its name, such as NotSupportedError."""
    return {"TypeError": TypeError, "Unsupported": Unsupported}.get(name) or type(name, (Exception,), {})
