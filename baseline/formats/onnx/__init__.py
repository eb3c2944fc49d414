"""ONNX models. This needs the `onnx` package, and no engine."""
