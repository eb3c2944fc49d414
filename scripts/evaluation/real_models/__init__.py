"""Real ONNX models, for tests and benchmarks."""
