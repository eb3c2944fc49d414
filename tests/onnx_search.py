"""The search of `baseline model`, run on ONNX Runtime in this process."""

from model_onnx_backend import InProcessOnnx

from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.formats.onnx.importing import import_model
from baseline.model.search import Search
from baseline.model.store import Store


def outcome_of(model, inputs, edit=None, backend=None):
    """Return the outcome of the only layer of a model."""
    imported = import_model(model)
    feeds = {name: inputs[name].astype(imported.values[name].data_type) for name in imported.inputs_of(imported.layers)}
    with Store() as store:
        diagnosis = Search(imported, feeds, InProcessOnnx(backend or OnnxRuntime(), edit), store).run()
    (layer,) = imported.layers
    return diagnosis.outcome(layer)
