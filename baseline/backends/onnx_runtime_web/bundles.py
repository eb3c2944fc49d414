"""Choosing among the scripts in a release of onnxruntime-web, each of which has only some of the providers."""

from pathlib import Path
from typing import NamedTuple

from ..interface import Unavailable

IMPLEMENTATIONS = ("native", "jsep")  # of WebGPU: ONNX Runtime's C++ provider, and the older one in JavaScript

# In order of preference. Which implementation ort.webgpu.min.js has depends on the release.
_SCRIPTS = {
    "wasm": ("ort.wasm.min.js",),
    "webgpu": ("ort.webgpu.min.js", "ort.all.min.js"),
    "webnn": ("ort.all.min.js",),
}
PROVIDERS = tuple(_SCRIPTS)


class Bundle(NamedTuple):
    """A script in the package's dist folder."""

    version: str
    script: str
    implementation: str  # of WebGPU, or "" for another provider


def choose_bundle(package: Path, version: str, provider: str, implementation: str = "") -> Bundle:
    """Return the script for a provider, and for an implementation of WebGPU if one is named. May raise Unavailable."""
    for script in _SCRIPTS[provider]:
        if (path := package / "dist" / script).is_file():
            found = "" if provider != "webgpu" else "jsep" if b"jsepInit" in path.read_bytes() else "native"
            if implementation in ("", found):
                return Bundle(version, script, found)
    wanted = f"{implementation} {provider}".strip()
    raise Unavailable(f"onnxruntime-web {version} in {package} has no script with the {wanted} provider")
