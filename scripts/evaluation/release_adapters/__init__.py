"""Backends for the engines and optimizers that the package has no backend for, or none for so old a release."""
