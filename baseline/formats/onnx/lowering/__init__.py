"""The lowerings from WebNN operators to ONNX operators. Each module has a table of them, named LOWERINGS."""
