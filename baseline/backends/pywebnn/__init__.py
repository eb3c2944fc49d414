"""The backend `pywebnn`: the Python binding of rustnn, a WebNN implementation that needs no browser."""

from .backend import PyWebNN

__all__ = ["PyWebNN"]
