"""Graphs: building and computing them, and calling single operators on NumPy arrays."""
