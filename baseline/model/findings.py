"""Turning blamed layers into findings: one for each fault, with as little of the user's data as it needs."""

import io
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from ..accuracy.expected import track
from ..failures.findings import finding_name, write_missing_files
from ..failures.investigating import Conclusion, Investigation, Investigator
from ..failures.rerun import rerun_command
from ..failures.session import Session
from ..failures.shrinking.nodes import plain_names
from ..failures.verdict import DECLINED, FAILING
from ..fixtures.limits import check_limits
from ..fixtures.making import tracked_case, with_later_runs
from ..formats.onnx.importing.reading import subgraphs
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..support.text import counted
from .anonymizing import anonymized
from .inputs import varied_inputs
from .outcome import Blame, Finding, Outcome, Probe
from .rebuilding import rebuilt
from .search import Progress, Search
from .subgraph import Subgraph

_MAX_ATTEMPTS = 3  # after these, blames with the same symptom, operators and data type count as repeats


def write_findings(search: Search, session: Session, out: Path, terminal: Terminal, progress: Progress) -> None:
    """Write a finding in `out` for each distinct fault, and record each blamed layer's file in the diagnosis."""
    diagnosis, investigator = search.diagnosis, Investigator(session, out, private=True)
    attempts: Counter[object] = Counter()
    files: dict[object, Finding] = {}
    out.mkdir(parents=True, exist_ok=True)
    blames = [blame for blame in diagnosis.blames if blame.outcome.status not in DECLINED]
    # A Loop's body may hold anything of the user's.
    blames = [x for x in blames if not any(layer.refusal and subgraphs(layer.proto) for layer in x.layers)]
    for blame in progress(sorted(blames, key=lambda blame: _cost(search, blame)), "shrinking"):
        outcome, key = blame.outcome, diagnosis.fault_of(blame)
        attempts[key] += 1
        if attempts[key] <= _MAX_ATTEMPTS and not (key in files and files[key].path.suffix == ".onnx"):
            if (prepared := _without_own_data(search, blame)) is None:
                terminal.say(f"no finding for {blame.layers[0].name!r}: the fault does not show in a rebuilt model")
                continue
            subgraph, kept = prepared
            found = _as_fixture(subgraph, outcome, session, investigator)
            if found and found.finding and found.finding.path:
                terminal.investigation(found)
                files[key] = _with_its_files(found.finding.path, found.finding.rerun)
                is_new = found.conclusion is Conclusion.NEW
            elif is_new := key not in files:
                files[key] = _as_model(subgraph, blame, session, out, terminal)
            if kept and is_new:
                terminal.say(f"  it shows only with your own values of {', '.join(kept)}, so it may hold some of them")
        if key in files:
            diagnosis.findings |= dict.fromkeys(blame.layers, files[key])
    terminal.say(f"{counted(len({x.path for x in diagnosis.findings.values()}), 'distinct finding')} in {out}")


def _with_its_files(fixture: Path, rerun: str) -> Finding:
    """Return a finding with the files that were written beside its fixture."""
    files = {"Finding": fixture, "Bug report": fixture.with_suffix(".md")}
    for path in sorted(fixture.parent.glob(f"{fixture.stem}*")):
        if path.suffix not in (".json", ".md", ".safetensors"):
            files["Reproducer's data" if path.is_dir() else "Reproducer"] = path
    return Finding(fixture, files, rerun)


def _cost(search: Search, blame: Blame) -> int:
    """Return the number of terms that the blamed layers compute. The cheapest are the quickest to shrink."""
    last = blame.layers[-1]
    return 0 if last.refusal else search.diagnosis.model.graph_of(blame.layers, last.outputs).terms


def _without_own_data(search: Search, blame: Blame) -> tuple[Subgraph, list[str]] | None:
    """Return the blamed layers rebuilt and anonymized, with the names of the user's tensors that the fault needs.

    Return None if the fault does not survive the rebuilding.
    """
    own = search.subgraph(blame.layers)
    failing = search.judge.with_failing_data(own, blame.outcome)

    shows_fault = partial(search.shows_again, fault=blame.outcome)
    original = own.data
    test_data = {
        name for name, array in failing.data.items() if name in original and array.tobytes() != original[name].tobytes()
    }
    for keep_ifs in (False, True):
        if shows_fault(new := rebuilt(failing, keep_ifs)):
            return anonymized(new, [name for name in new.data if name not in test_data], shows_fault)
    return None


def _as_fixture(
    subgraph: Subgraph, fault: Outcome, session: Session, investigator: Investigator
) -> Investigation | None:
    """Shrink the layers' WebNN graph to a fixture. Return None if that graph does not fail as `fault` says."""
    if fault.status not in FAILING or not subgraph.is_translated:
        return None
    graph = next(plain_names(subgraph.graph, {}), subgraph.graph)
    try:
        check_limits(graph)
    except InputError:
        return None
    runs = [graph]
    if fault.probe is Probe.SECOND_RUN:
        varied = varied_inputs(subgraph.model, subgraph.graph.runtime_inputs)
        runs.append(graph.with_inputs(dict(zip(graph.runtime_inputs, varied.values()))))
    trial = session.run(with_later_runs(*(tracked_case("layers", run, track(run)) for run in runs)))
    return investigator.investigate(trial) if trial.verdict.status is fault.status else None


def _as_model(subgraph: Subgraph, blame: Blame, session: Session, out: Path, terminal: Terminal) -> Finding:
    """Write the layers at full size as an ONNX model with its inputs."""
    content, arrays = subgraph.onnx().SerializeToString(), io.BytesIO()
    with zipfile.ZipFile(arrays, "w") as archive:  # not savez, which takes some names for its own options
        for name, array in subgraph.inputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array.astype(subgraph.model.values[name].dtype), allow_pickle=False)
    status = blame.outcome.status
    operators = subgraph.graph.operator_names if subgraph.is_translated else ["node"]
    name = finding_name(operators, status, [content, *(x.tobytes() for x in subgraph.inputs.values())])
    write_missing_files(out, {f"{name}.onnx": content, f"{name}.npz": arrays.getvalue()})
    model, inputs = out / f"{name}.onnx", out / f"{name}.npz"
    message = f"{' + '.join(layer.op_type for layer in blame.layers)}, as ONNX: {blame.outcome.cause}"
    rerun = rerun_command(["model", model, "--inputs", inputs], session.launch, session.timeout, status)
    terminal.problem(status, str(model), message, rerun)
    return Finding(model, {"Finding": model, "Its inputs": inputs}, rerun)
