"""What stands around a call: views and idle calls before it, a consumer of its shape after it, and later runs."""

from .cases import surrounded_drafts

__all__ = ["surrounded_drafts"]
