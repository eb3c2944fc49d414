"""Conversion to and from other projects' formats: ONNX, the Web Platform Tests and JavaScript source."""
