"""The search of `baseline model`, run on ONNX Runtime in this process."""

import onnx

from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.backends.protocol import Session, run_until_failure
from baseline.formats.onnx.importing import import_model
from baseline.model.search import Search
from baseline.model.store import Store


class InProcessRuntime:
    """Stands in for a worker. `edit` may change each model before the engine sees it, to plant a fault."""

    timeout = 60

    def __init__(self, edit=None, backend=None):
        self._edit, self.backend = edit, backend or OnnxRuntime()

    def reads_onnx(self):
        return True

    def run_onnx_all(self, model, runs, output_elements=0, timeout=None):
        if self._edit:
            self._edit(edited := onnx.load_model_from_string(model))
            model = edited.SerializeToString()
        session = Session(lambda: self.backend.build_onnx(model), runs[0])
        return run_until_failure(session.run(), session.run, runs[1:])


def outcome_of(model, inputs, edit=None, backend=None):
    """Return the outcome of the only layer of a model."""
    imported = import_model(model)
    feeds = {name: inputs[name].astype(imported.values[name].data_type) for name in imported.inputs_of(imported.layers)}
    with Store() as store:
        diagnosis = Search(imported, feeds, InProcessRuntime(edit, backend), store).run()
    (layer,) = imported.layers
    return diagnosis.outcome(layer)
