"""ONNX models as WebNN graphs. What WebNN cannot express is refused, never approximated."""

from .loading import import_model, load_onnx
from .record import ImportedModel, Layer

__all__ = ["ImportedModel", "Layer", "import_model", "load_onnx"]
