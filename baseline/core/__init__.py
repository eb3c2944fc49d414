"""Data types, locations, tensors, the forms of an operator's formula, and the two evaluators that run them."""
