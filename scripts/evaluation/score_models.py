"""Seed faults into real ONNX models, and count how many `baseline model` locates.

Polygraphy's default comparison rule is scored on the same faults. SqueezeNet and ShuffleNet are built in, in float32
and in float16. A model's inputs are read from the .npz file of the same name, or else drawn.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from real_models.inputs import usual_dims
from real_models.light import in_float16, light_model
from real_models.seeding import FaultyRuntime, ModelFault, draw_faults

from baseline.core.data_types import Array, is_float_array
from baseline.failures.verdict import Symptom
from baseline.formats.onnx.importing import ImportedModel, Layer
from baseline.model.distance import error_sizes
from baseline.model.input_files import read_inputs
from baseline.model.search import Search
from baseline.model.store import Store
from baseline.model.subgraph import Subgraph
from baseline.model.tracing import Traced, trace_model

POLYGRAPHY_TOLERANCE = 1e-5  # its default, both absolute and relative
COLUMNS = ("faults", "in fusions", "located", "as fail", "others blamed", "equivalent")
POLYGRAPHY_COLUMNS = ("P exact", "P first", "P others", "P exact, own", "P first, own")
POLYGRAPHY_LEGEND = """
P: Polygraphy's rule, compared with the reference. With "own", compared with the same engine without the fault.
exact: the faults for which it flags the faulty layers and no others.
first: the faults for which the first layer that it flags is faulty.
others: the number of correct layers that it flags."""


def models(paths: Sequence[Path], seed: int, built_in: bool) -> Iterator[tuple[str, Traced]]:
    """Yield the name of each built-in model and then of each file, with the model and its inputs."""
    for name in ("squeezenet", "shufflenet") if built_in else ():
        yield name, trace_model(light_model(name), seed=seed)
        yield f"{name}_float16", trace_model(in_float16(light_model(name)), seed=seed)
    for path in paths:
        if (inputs := path.with_suffix(".npz")).exists():
            yield path.stem, trace_model(path, arrays=read_inputs(inputs))
        else:
            yield path.stem, trace_model(path, usual_dims(onnx.load(path, load_external_data=False)), seed=seed)


def score_search(model: ImportedModel, inputs: Mapping[str, Array], faults: Sequence[ModelFault]) -> Counter[str]:
    """Run the search of `baseline model` with all the faults switched on, and return the counts for `COLUMNS`.

    A fault counts as located if one finding names its layers and no others. An equivalent mutant, such as a shifted
    pooling window that still covers the whole image, is no fault, and is counted apart.
    """
    with Store() as store:
        search = Search(model, inputs, FaultyRuntime(model, faults), store)
        diagnosis = search.run()
        faulty = {fault: search.subgraph(fault.layers) for fault in faults}
    blames = {frozenset(blame.layers): blame.outcome for blame in diagnosis.blames}
    score = Counter({"faults": len(faults), "in fusions": sum(len(fault.layers) > 1 for fault in faults)})
    for fault in faults:
        if (outcome := blames.pop(frozenset(fault.layers), None)) is None:
            error = error_of(faulty[fault], fault)
            if error or error_of(on_random_data(faulty[fault]), fault):
                print(f"  missed: {fault}; relative error of its layers' outputs: {error:.1e}")
            else:
                print(f"  left out, since it changes nothing, even on random inputs: {fault}")
                score.subtract({"faults": 1, "in fusions": len(fault.layers) > 1})
                score["equivalent"] += 1
        elif outcome.symptom is Symptom.ERROR:  # any tool finds that, so it would flatter the score
            print(f"  left out, since the engine refuses it: {fault}: {outcome.message}")
            score.subtract({"faults": 1, "in fusions": len(fault.layers) > 1})
        else:
            score.update({"located": 1, "as fail": outcome.status == "fail"})
    for layers, outcome in blames.items():
        print(f"  also blamed: {sorted(layer.name for layer in layers)}: {outcome.status}: {outcome.message}")
    faulty_layers = {layer for fault in faults for layer in fault.layers}
    score["others blamed"] = len(diagnosis.blamed.keys() - faulty_layers)
    return score


def on_random_data(subgraph: Subgraph) -> Subgraph:
    """Return the same layers with random values in each float or 8-bit input, but for single numbers such as scales."""
    random, drawn = np.random.default_rng(0), {}
    for name, array in subgraph.inputs.items():
        if array.size > 1 and is_float_array(array):
            drawn[name] = random.standard_normal(array.shape).astype(array.dtype)
        elif array.size > 1 and array.itemsize == 1:
            drawn[name] = random.integers(256, size=array.shape).astype(array.dtype)
    return subgraph.with_data(drawn)


def run_with(
    model: ImportedModel, faults: Sequence[ModelFault], serialized: bytes, inputs: Mapping[str, Array]
) -> Mapping[str, Array]:
    """Run a serialized ONNX form of the model once with these faults, and return its outputs."""
    return FaultyRuntime(model, faults).run_onnx_all([serialized], [inputs])[0].outputs


def error_of(subgraph: Subgraph, fault: ModelFault) -> float:
    """Return the relative error that a fault causes in the outputs of its own layers."""
    model, serialized = subgraph.model, subgraph.onnx().SerializeToString()
    right, wrong = (run_with(model, faults, serialized, subgraph.inputs) for faults in ([], [fault]))
    if any(wrong[name].shape != array.shape for name, array in right.items()):
        return np.inf
    return error_sizes({name: array for name, array in right.items() if array.size}, wrong)[0]


def flagged_layers(model: ImportedModel, got: Mapping[str, Array], trusted: Mapping[str, Array]) -> list[Layer]:
    """Return the layers that Polygraphy's default rule flags: those with an element beyond both of its tolerances."""

    def is_wrong(name: str) -> bool:
        want = trusted[name].astype(np.float64)
        with np.errstate(all="ignore"):
            error = np.abs(got[name] - want)
            return bool((~(error <= POLYGRAPHY_TOLERANCE) & ~(error / np.abs(want) <= POLYGRAPHY_TOLERANCE)).any())

    return [layer for layer in model.layers if any(map(is_wrong, layer.outputs))]


def score_polygraphy(model: ImportedModel, inputs: Mapping[str, Array], faults: Sequence[ModelFault]) -> Counter[str]:
    """Apply Polygraphy's rule to one fault at a time, and return the counts for `POLYGRAPHY_COLUMNS`.

    Every intermediate tensor is made an output. The tensors are compared with the reference's, and separately with
    those of the same engine without the fault.
    """
    names = [name for layer in model.layers for name in layer.outputs]
    exposed = model.onnx_of(model.layers, names).SerializeToString()
    trusted = {
        "": model.graph_of(model.layers, names).compute(inputs),
        ", own": run_with(model, [], exposed, inputs),
    }
    score: Counter[str] = Counter()
    for fault in faults:
        got = run_with(model, [fault], exposed, inputs)
        for suffix, values in trusted.items():
            layers = flagged_layers(model, got, values)
            score[f"P exact{suffix}"] += set(layers) == set(fault.layers)
            score[f"P first{suffix}"] += bool(layers) and layers[0] in fault.layers
            score[f"P others{suffix}"] += len(set(layers) - set(fault.layers))
    return score


def main() -> None:
    """Score each model, and print a Markdown table of the results."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE.onnx", help="further models to score")
    parser.add_argument("--seed", type=int, default=0, help="chooses the inputs and the places of the faults")
    parser.add_argument("--skip-polygraphy", action="store_true", help="leave out the comparison with Polygraphy")
    parser.add_argument("--skip-built-in", action="store_true", help="score only the files")
    parser.add_argument("--runs", type=int, default=2, help="the number of searches of each model")
    parser.add_argument("--faults", type=int, default=8, help="the number of faults in each search")
    arguments = parser.parse_args()
    scores: dict[str, Counter[str]] = {}
    for name, (model, inputs) in models(arguments.paths, arguments.seed, not arguments.skip_built_in):
        print(name, flush=True)
        runs = draw_faults(model, arguments.runs, arguments.faults, f"{name} {arguments.seed}")
        scores[name] = sum((score_search(model, inputs, faults) for faults in runs), Counter())
        print(f"  located {scores[name]['located']} of {scores[name]['faults']}", flush=True)
        if not arguments.skip_polygraphy:
            scores[name] += score_polygraphy(model, inputs, [fault for faults in runs for fault in faults])
    scores["all"] = sum(scores.values(), Counter())
    columns = COLUMNS if arguments.skip_polygraphy else COLUMNS + POLYGRAPHY_COLUMNS
    print(f"\n| model | {' | '.join(columns)} |")
    for name, score in scores.items():
        print(f"| {name} | {' | '.join(str(score[column]) for column in columns)} |")
    if not arguments.skip_polygraphy:
        print(POLYGRAPHY_LEGEND)


if __name__ == "__main__":
    main()
