"""ONNX models for tests and measurements, and faults that can be seeded into them."""
