"""Seed faults into real models, and count those that `baseline model` and Polygraphy's default rule locate.

SqueezeNet and ShuffleNet, in float32 and float16, are always used. Give further models as files.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from real_models.inputs import usual_dims
from real_models.light import in_float16, light_model
from real_models.seeding import Fault, FaultyRuntime, draw_faults

from baseline.core.data_types import Array
from baseline.formats.onnx.importing import ImportedModel, Layer, import_model
from baseline.model.inputs import drawn_inputs
from baseline.model.noise import relative_error
from baseline.model.search import Search
from baseline.model.store import Store

RUNS, FAULTS_IN_A_RUN = 2, 8
POLYGRAPHY_TOLERANCE = 1e-5  # both absolute and relative
COLUMNS = ("faults", "in fusions", "located", "as fail", "others blamed")
POLYGRAPHY_COLUMNS = ("P exact", "P first", "P others", "P exact, own", "P first, own")


def models(paths: Sequence[Path]) -> Iterator[tuple[str, ImportedModel]]:
    for name in ("squeezenet", "shufflenet"):
        yield name, import_model(light_model(name))
        yield f"{name}_float16", import_model(in_float16(light_model(name)))
    for path in paths:
        yield path.stem, import_model(path, usual_dims(onnx.load(path, load_external_data=False)))


def score_search(model: ImportedModel, inputs: Mapping[str, Array], faults: Sequence[Fault]) -> Counter[str]:
    """A fault is located if one blame names its layers and no other."""
    with Store() as store:
        diagnosis = Search(model, inputs, FaultyRuntime(model, faults), store).run()
    blames = {frozenset(blame.layers): blame.outcome for blame in diagnosis.blames}
    score = Counter({"faults": len(faults), "in fusions": sum(len(fault.layers) > 1 for fault in faults)})
    for fault in faults:
        if (outcome := blames.pop(frozenset(fault.layers), None)) is None:
            print(f"  missed: {fault}; it moves the model's output by {effect(model, inputs, fault):.1e}")
        else:
            score.update({"located": 1, "as fail": outcome.status == "fail"})
    for layers, outcome in blames.items():
        print(f"  also blamed: {sorted(layer.name for layer in layers)}: {outcome.status}: {outcome.message}")
    guilty = {layer for fault in faults for layer in fault.layers}
    score["others blamed"] = len(diagnosis.blamed.keys() - guilty)
    return score


def effect(model: ImportedModel, inputs: Mapping[str, Array], fault: Fault) -> float:
    whole = model.onnx_of(model.layers, model.graph.outputs).SerializeToString()
    return relative_error(*(FaultyRuntime(model, faults).run_onnx(whole, inputs).outputs for faults in ((), [fault])))


def flagged(model: ImportedModel, got: Mapping[str, Array], trusted: Mapping[str, Array]) -> list[Layer]:
    """Polygraphy's default: a tensor is wrong if any element is beyond both tolerances."""

    def is_wrong(name: str) -> bool:
        want = trusted[name].astype(np.float64)
        with np.errstate(all="ignore"):
            error = np.abs(got[name] - want)
            return bool((~(error <= POLYGRAPHY_TOLERANCE) & ~(error / np.abs(want) <= POLYGRAPHY_TOLERANCE)).any())

    return [layer for layer in model.layers if any(map(is_wrong, layer.outputs))]


def score_polygraphy(model: ImportedModel, inputs: Mapping[str, Array], faults: Sequence[Fault]) -> Counter[str]:
    """With every tensor exposed, and one fault at a time. It trusts the reference, or the engine without the fault."""
    names = [name for layer in model.layers for name in layer.outputs]
    exposed = model.onnx_of(model.layers, names).SerializeToString()
    trusted = {
        "": model.graph_of(model.layers, names).compute(inputs),
        ", own": FaultyRuntime(model, ()).run_onnx(exposed, inputs).outputs,
    }
    score: Counter[str] = Counter()
    for fault in faults:
        got = FaultyRuntime(model, [fault]).run_onnx(exposed, inputs).outputs
        for suffix, values in trusted.items():
            layers = flagged(model, got, values)
            score[f"P exact{suffix}"] += set(layers) == set(fault.layers)
            score[f"P first{suffix}"] += bool(layers) and layers[0] in fault.layers
            score[f"P others{suffix}"] += len(set(layers) - set(fault.layers))
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE.onnx")
    parser.add_argument("--seed", type=int, default=0, help="another seed puts the faults in other places")
    parser.add_argument("--skip-polygraphy", action="store_true")
    arguments = parser.parse_args()
    scores: dict[str, Counter[str]] = {}
    for name, model in models(arguments.paths):
        print(name, flush=True)
        inputs = drawn_inputs(model, arguments.seed)
        runs = draw_faults(model, RUNS, FAULTS_IN_A_RUN, f"{name} {arguments.seed}")
        scores[name] = sum((score_search(model, inputs, faults) for faults in runs), Counter())
        if not arguments.skip_polygraphy:
            scores[name] += score_polygraphy(model, inputs, [fault for faults in runs for fault in faults])
    scores["all"] = sum(scores.values(), Counter())
    columns = COLUMNS if arguments.skip_polygraphy else COLUMNS + POLYGRAPHY_COLUMNS
    print(f"\n| model | {' | '.join(columns)} |")
    for name, score in scores.items():
        print(f"| {name} | {' | '.join(str(score[column]) for column in columns)} |")
    if not arguments.skip_polygraphy:
        print("\nP: Polygraphy's rule, against the reference or against the engine's own run without the fault.")
        print("It flags exactly the guilty layers; or the first that it flags is guilty; or how many others it flags.")


if __name__ == "__main__":
    main()
