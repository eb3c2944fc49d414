"""Graphs that put one node in a context: views or no-ops before it, readers of its shape after it, or later runs."""
