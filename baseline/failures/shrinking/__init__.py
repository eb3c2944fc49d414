"""Reducing a failing case to a small one that fails in the same way."""
