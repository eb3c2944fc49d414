"""The base class of backends whose engine is an npm package that runs shaders in a page."""

import contextlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...fixtures.case import Case
from ...support.errors import InputError, Unsupported
from ..interface import Backend, Reproducer, Unavailable
from ..npm import NpmEngine
from .host import UNOPTIMIZED_WASM, WEBGPU_SWITCHES, Host
from .verdict_page import page_source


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
        try:
            folders = self.engine.find(modules, self.packages)
        except InputError as error:
            raise Unavailable(str(error)) from None
        manifest = folders[self.packages[0]] / "package.json"
        try:
            self._version = str(json.loads(manifest.read_bytes())["version"])
        except (OSError, ValueError, LookupError, TypeError):
            raise Unavailable(f"{manifest} does not give the package's version") from None
        switches = [*WEBGPU_SWITCHES, UNOPTIMIZED_WASM]
        self.host = Host(self.adapter, folders, executable, flags, switches, self.start_arguments)

    def describe(self) -> Mapping[str, Any]:
        settings = {"browser": self.host.browser, **self.host.describe_adapter(), **self.host.settings}
        return {"name": self.engine.title, "version": self._version, "settings": settings}

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return an HTML page that runs the cases with only the engine's packages."""
        statements = {}
        for case in cases[:-1]:
            with contextlib.suppress(Unsupported):  # a declined case has little effect on the engine
                statements[id(case)] = list(self.case_source(case))
        statements[id(cases[-1])] = list(self.case_source(cases[-1]))
        instructions = (
            f"In this file's folder, run: npm install {' '.join(f'{name}@{self._version}' for name in self.packages)}\n"
            "Serve the folder, for example with: python3 -m http.server --bind 127.0.0.1\n"
            f"Open the page in a browser started with {self.host.command_line}"
        )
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
