"""Extra error for the ONNX nodes that engines may compute less exactly than their WebNN translation does."""

from collections.abc import Mapping

from ..core.data_types import Array
from ..formats.onnx.importing import ImportedModel, Layer


def extra_error(model: ImportedModel, layer: Layer, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Return the typical absolute error, by output name, that an engine adds by computing a node as ONNX permits.

    `inputs` holds the layer's run-time inputs; other entries are ignored. The result is empty for ordinary nodes.
    """
    return {}
