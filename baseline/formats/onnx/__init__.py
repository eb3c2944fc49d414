"""Importing and exporting ONNX models. This needs the `onnx` package, but no engine."""
