"""Importing ONNX models as WebNN graphs. Anything that WebNN cannot express is refused, never approximated."""

from .imported_model import ImportedModel, Layer
from .loading import import_model, load_onnx

__all__ = ["ImportedModel", "Layer", "import_model", "load_onnx"]
