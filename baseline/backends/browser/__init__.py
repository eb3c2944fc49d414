"""The backend `browser`: the WebNN implementation of Chrome, Edge or Chromium."""

from .backend import Browser
from .discovery import find_browser

__all__ = ["Browser", "find_browser"]
