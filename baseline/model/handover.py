"""Turning blamed layers into findings: one for each fault, with as little of the user's data as it needs."""

import hashlib
import io
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..accuracy.expected import track
from ..failures.findings import Folder, stem_of
from ..failures.grouping import same_fault
from ..failures.result import Result
from ..failures.session import Bench
from ..failures.shrinking.nodes import plain_names
from ..failures.trial import FAILING, Failure
from ..failures.verdict import DECLINED, Status
from ..fixtures.limits import check_limits
from ..fixtures.making import tracked_case
from ..fuzz.campaign import Campaign
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..support.files import atomic_binary_file
from ..support.shell import command_line
from ..support.text import counted
from .anonymizing import anonymized
from .outcome import Blame
from .piece import Piece
from .rebuilding import rebuilt
from .search import Progress, Search

_TRIED_OF_ONE_KIND = 3  # after these, layers of the same operators and types count as repeats


@dataclass
class _Keeper:
    """Unlike the fuzzer's, it never writes an unshrunk failure, which may hold a user's weights."""

    folder: Folder
    files: list[tuple[Failure, str]] = field(default_factory=list)

    def hold(self, failure: Failure | None) -> None:
        pass

    def keep(self, failure: Failure) -> None:
        self.folder.keep(failure)
        self.files.append((failure, f"{stem_of(failure)}.json"))


def hand_over(search: Search, bench: Bench, folder: Folder, out: Path, terminal: Terminal, progress: Progress) -> None:
    diagnosis, keeper = search.diagnosis, _Keeper(folder)
    campaign = Campaign(bench, keeper)
    tried: Counter[object] = Counter()
    files: dict[object, str] = {}
    out.mkdir(parents=True, exist_ok=True)
    blames = [blame for blame in diagnosis.blames if blame.outcome.status not in DECLINED]
    for blame in progress(sorted(blames, key=lambda blame: _size(search, blame)), "shrinking"):
        outcome, last = blame.outcome, diagnosis.model.values[blame.layers[-1].outputs[0]]
        kind = (outcome.status, outcome.symptom, last.data_type, *(layer.op_type for layer in blame.layers))
        tried[kind] += 1
        if tried[kind] <= _TRIED_OF_ONE_KIND and not files.get(kind, "").endswith(".onnx"):
            if (private_free := _without_own_data(search, blame)) is None:
                terminal.say(f"no finding for {blame.layers[0].name!r}: the fault does not show in a rebuilt model")
                continue
            piece, kept = private_free
            before = len(keeper.files)
            if file := _as_fixture(piece, outcome.status, bench, campaign, keeper):
                files[kind] = file
            elif kind not in files:
                files[kind] = _as_model(piece, blame, bench, out, terminal)
                before = -1
            if kept and before != len(keeper.files):
                terminal.say(f"  it shows only with your own values of {', '.join(kept)}, so it may hold some of them")
        if kind in files:
            diagnosis.findings |= dict.fromkeys(blame.layers, files[kind])
    terminal.say(f"{counted(len(set(diagnosis.findings.values())), 'distinct finding')} in {out}")


def _size(search: Search, blame: Blame) -> int:
    return search.diagnosis.model.graph_of(blame.layers, blame.layers[-1].outputs).terms


def _without_own_data(search: Search, blame: Blame) -> tuple[Piece, list[str]] | None:
    """Return the blamed layers rebuilt and anonymized, with the names of the user's tensors that the fault needs.

    Return None if the fault does not survive the rebuilding.
    """
    own = search.subgraph(blame.layers)
    failing = search.judge.with_failing_data(own, blame.outcome)

    def shows_fault(other: Piece) -> bool:
        outcome = search.judge.on_given_data(other)
        return (outcome.status, outcome.symptom) == (blame.outcome.status, blame.outcome.symptom)

    original = own.data
    test_data = {
        name for name, array in failing.data.items() if name in original and array.tobytes() != original[name].tobytes()
    }
    for keep_ifs in (False, True):
        if shows_fault(new := rebuilt(failing, keep_ifs)):
            return anonymized(new, [name for name in new.data if name not in test_data], shows_fault)
    return None


def _as_fixture(piece: Piece, status: Status, bench: Bench, campaign: Campaign, keeper: _Keeper) -> str | None:
    """Shrunk as the fuzzer's findings are. None if the layers' WebNN graph does not fail."""
    if status not in FAILING:
        return None
    graph = next(plain_names(piece.graph, {}), piece.graph)
    try:
        check_limits(graph)
    except InputError:
        return None
    failure = Failure.of(tracked_case("layers", graph, track(graph)), bench.ask)
    if failure.verdict.status is not status:
        return None
    before = len(keeper.files)
    campaign.investigate(failure)
    if len(keeper.files) > before:
        return keeper.files[-1][1]
    return next((file for known, file in keeper.files if same_fault(known, failure)), None)


def _as_model(piece: Piece, blame: Blame, bench: Bench, out: Path, terminal: Terminal) -> str:
    """The user's own nodes at full size, for what no fixture shows."""
    content, arrays = piece.onnx().SerializeToString(), io.BytesIO()
    with zipfile.ZipFile(arrays, "w") as archive:  # not savez, which takes some names for its own options
        for name, array in piece.inputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array.astype(piece.model.values[name].dtype), allow_pickle=False)
    digest = hashlib.sha256(content + b"".join(array.tobytes() for array in piece.inputs.values())).hexdigest()
    status = blame.outcome.status
    stem = out / "-".join([*piece.graph.operator_names[:4], status, digest[:8]])
    paths = {stem.with_suffix(".onnx"): content, stem.with_suffix(".npz"): arrays.getvalue()}
    for path, data in paths.items():
        if not path.exists():
            with atomic_binary_file(path) as file:
                file.write(data)
    model_path, inputs_path = paths
    strict = ["--strict"] * (status is Status.DIFFERS)
    rerun = ["baseline", "model", str(model_path), "--inputs", str(inputs_path), *bench.launch.options, *strict]
    message = f"{' + '.join(layer.op_type for layer in blame.layers)}, as ONNX: {blame.outcome.cause}"
    terminal.failure(
        Result(name=str(model_path), operators=[], status=status, message=message, rerun=command_line(rerun))
    )
    return model_path.name
