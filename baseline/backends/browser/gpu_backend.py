"""The base class of backends whose engine is an npm package that runs shaders in a page."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...fixtures.case import Case
from ...support.errors import Unsupported
from ..interface import Backend, Reproducer
from ..npm import NpmEngine
from .host import UNOPTIMIZED_WASM, WEBGPU_SWITCHES, Host
from .verdict_page import npm_instructions, page_source


class GpuBackend(Backend):
    """A backend with the settings `modules` (the engine's folder), `executable` (the browser) and `flags`.

    Attributes:
        engine: What `baseline install` fetches.
        packages: Those of its packages that the page loads. The first gives the engine's version.
        adapter: The module that drives the engine in the page.
        start_arguments: The arguments of that module's `start`.
        in_page: Any object by which a subclass recognizes the graph that the page holds, or None if it holds none.
    """

    # WebGL's shading language has the same error bounds as WGSL, but it promises infinities, and nothing for sines.
    arithmetic = "wgsl"
    engine: NpmEngine
    packages: Sequence[str]
    adapter: Path
    start_arguments: Sequence[Any] = ()
    in_page: object = None

    def __init__(self, modules: str = "", executable: str = "", flags: str = "") -> None:
        folders, self._version = self.engine.installed(modules, self.packages)
        switches = [*WEBGPU_SWITCHES, UNOPTIMIZED_WASM]
        self.host = Host(self.adapter, folders, executable, flags, switches, self.start_arguments)

    def describe(self) -> Mapping[str, Any]:
        settings = {"browser": self.host.browser, **self.host.describe_adapter(), **self.host.settings}
        return {"name": self.engine.title, "version": self._version, "settings": settings}

    def run_in_page(self, *arguments: Any) -> Any:
        """Call the adapter's `run`. After an error that damages the engine, the next call gets a fresh page."""
        try:
            return self.host.call("run", *arguments)
        except Exception as error:
            # Engines cache an invalid pipeline and use it again, and LiteRT.js hangs after a WebAssembly trap.
            self.host.needs_new_page |= type(error).__name__ in ("GPUValidationError", "RuntimeError")
            raise

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return an HTML page that runs the cases with only the engine's packages."""
        statements = {}
        for case in cases[:-1]:
            with contextlib.suppress(Unsupported):  # a declined case has little effect on the engine
                statements[id(case)] = list(self.case_source(case))
        statements[id(cases[-1])] = list(self.case_source(cases[-1]))
        instructions = npm_instructions(self.packages, self._version, self.host.command_line)
        sent = [case for case in cases if id(case) in statements]
        head, setup = self.setup_source()
        return Reproducer(
            ".html", page_source(sent, instructions, setup.splitlines(), lambda x: statements[id(x)], head)
        )

    def setup_source(self) -> tuple[str, str]:
        """Return a reproducer's HTML that loads the engine, and its JavaScript that starts it."""
        raise NotImplementedError

    def case_source(self, case: Case) -> Iterable[str]:
        """Return a reproducer's statements for one case, as `page_source` takes them. May raise Unsupported."""
        raise NotImplementedError

    def reset(self) -> None:
        self.in_page = None
        self.host.renew()

    def close(self) -> None:
        self.host.close()
