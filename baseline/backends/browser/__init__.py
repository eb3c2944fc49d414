"""Running JavaScript engines in a browser page, and the backend `browser`, which tests Chromium's own WebNN."""

from .backend import Browser
from .discovery import find_browser
from .host import UNOPTIMIZED_WASM, WEBGPU_SWITCHES, Host

__all__ = ["UNOPTIMIZED_WASM", "WEBGPU_SWITCHES", "Browser", "Host", "find_browser"]
