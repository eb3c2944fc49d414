"""The host of all engines that run in a browser, and the backend `browser`: the WebNN of Chrome, Edge or Chromium."""

from .backend import Browser
from .discovery import find_browser
from .host import UNOPTIMIZED_WASM, WEBGPU_SWITCHES, Host

__all__ = ["UNOPTIMIZED_WASM", "WEBGPU_SWITCHES", "Browser", "Host", "find_browser"]
