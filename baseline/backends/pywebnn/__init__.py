"""pywebnn, the Python binding of rustnn: a WebNN implementation outside browsers."""

from .backend import PyWebNN

__all__ = ["PyWebNN"]
