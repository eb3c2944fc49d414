"""Running the search in this process, on a function that stands for a backend."""

from model_backends import InProcess

from baseline.formats.onnx.importing import import_model
from baseline.model.inputs import drawn_inputs
from baseline.model.search import Search
from baseline.model.store import Store


def search(model, backend, inputs=None, arithmetic=""):
    imported = import_model(model)
    with Store() as store:
        return Search(imported, inputs or drawn_inputs(imported, 0), InProcess(backend, arithmetic), store).run()


def blames(diagnosis):
    return {" ".join(layer.name for layer in blame.layers): blame.outcome.status for blame in diagnosis.blames}


def spoiling(change, when=lambda graph: True):
    """Return a backend that applies `change` to each right output of the graphs that `when` accepts."""

    def run(graph):
        outputs = graph.reference_outputs()
        return {name: change(x).astype(x.dtype) for name, x in outputs.items()} if when(graph) else outputs

    return run


def has(*operators):
    return lambda graph: set(operators) <= set(graph.operator_names)
