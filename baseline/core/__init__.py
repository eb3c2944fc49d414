"""Data types, locations, tensors, the forms of a formula, and the two evaluators."""
