"""The committed core suite is current, and covers every data type, rank, option and validation rule."""

import ast
import os
from collections import defaultdict
from itertools import combinations, product

import pytest
from helpers import ROOT, baseline

from baseline.accuracy.allowance import EXACT
from baseline.accuracy.bounds import RULES
from baseline.accuracy.tightness import count_judged
from baseline.core.data_types import is_float
from baseline.core.rules import RuleError, audit
from baseline.fixtures.reading import core_suite
from baseline.generate.draw import data_types_of, ranks_of
from baseline.generate.families import FAMILIES
from baseline.generate.invalid import broken_rules
from baseline.generate.suite import drafts_of, suite_file, write_operator
from baseline.graph.program import run
from baseline.ops import OPERATORS
from baseline.ops.traits import FOUR_BIT, Kind

every_operator = pytest.mark.parametrize("name", OPERATORS)


def single_node_cases(cases):
    """Return the valid cases of one node that are not advisory, and whose every element has a tight bound."""
    return [
        case
        for case in cases
        if case.expected
        and len(case.graph.nodes) == 1
        and case.level != "advisory"
        and all(count_judged(output, EXACT) == output.values.size for output in case.expected.values())
    ]


@pytest.mark.whole_suite
@pytest.mark.parametrize(
    "setting",
    [
        {"OPENBLAS_NUM_THREADS": "2"},
        {
            "OPENBLAS_NUM_THREADS": "1",
            "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR AVX2 FMA3 AVX512F",
        },
    ],
    ids=["two threads", "one thread, no AVX"],
)
def test_the_committed_suite_is_what_generate_writes(tmp_path, setting):
    assert baseline("generate", "--out", tmp_path, env=os.environ | setting).returncode == 0
    fresh, committed = (
        {path.name: path.read_bytes() for path in folder.iterdir()} for folder in (tmp_path, core_suite())
    )
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale, "run: baseline generate --out testdata/core"
    assert sum(map(len, fresh.values())) < 20_000_000


@pytest.mark.parametrize("name", sorted(OPERATORS)[::9])
def test_a_sample_of_the_committed_suite_is_current(tmp_path, name):
    write_operator(tmp_path, name, "core", 0)
    fresh, committed = (suite_file(folder, name).read_bytes() for folder in (tmp_path, core_suite()))
    assert fresh == committed, "run: baseline generate --out testdata/core"


@pytest.mark.whole_suite
def test_check_passes_on_the_core_suite():
    assert baseline("check", core_suite()).returncode == 0


def test_the_sizes_of_the_core_and_full_suites(suite):
    assert sum(map(len, suite.values())) == 17_349
    assert sum(1 for name in OPERATORS for _ in drafts_of(name, "full")) == 125_877


def test_names_are_unique(suite):
    names = [case.name for cases in suite.values() for case in cases]
    assert len(set(names)) == len(names)


@every_operator
def test_an_operator_has_cases_and_a_tolerance_rule(name):
    assert name in FAMILIES
    assert name in RULES


@every_operator
def test_every_data_type_and_rank_of_every_operand_is_judged(suite, name):
    types, ranks = defaultdict(set), defaultdict(set)
    for case in single_node_cases(suite[name]):
        for key, tensor, _ in case.graph.uses(case.graph.nodes[0]):
            types[key].add(tensor.data_type)
            ranks[key].add(tensor.rank)
    disputed = {0} if name == "pad" else set()
    assert ranks[OPERATORS[name].primary_input] | disputed >= set(ranks_of(name))
    for key, limits in OPERATORS[name].limits.items():
        allowed = set(data_types_of(name) if key == OPERATORS[name].primary_input else limits.data_types)
        assert allowed <= types[key] <= allowed.union(FOUR_BIT), key
        assert ranks[key] | disputed >= set(limits.required_ranks), key


@every_operator
def test_every_option_is_given_left_out_and_paired(suite, name):
    calls = [case.graph.nodes[0].arguments for case in single_node_cases(suite[name])]
    options = [p for p in OPERATORS[name].parameters.values() if p.is_option and p.name != "label"]
    for option in options:
        if option.choices and option.type.startswith("ML") and option.name != "outputDataType":
            assert {call.get(option.name) for call in calls} == {None, *option.choices}
    for first, second in combinations([option.name for option in options] + [None], 2):
        seen = {(first in call, second in call) for call in calls}
        assert seen == set(product((False, True), (False, True) if second else (False,))), (first, second)


@every_operator
def test_every_operand_is_a_constant_and_a_runtime_input(suite, name):
    seen = {
        (key, operand in case.graph.constants)
        for case in single_node_cases(suite[name])
        for key, operand in case.graph.nodes[0].operands()
    }
    assert seen == set(product(OPERATORS[name].operands, (False, True)))


def test_exact_operators_get_no_allowance(suite):
    exact = [name for name, operator in OPERATORS.items() if operator.family in ("movement", "indexing", "logical")]
    for name, case in ((key, case) for key, cases in suite.items() for case in single_node_cases(cases)):
        integers = not any(is_float(tensor.data_type) for tensor in case.graph.tensors.values())
        if name in exact or (integers and name != "resample2d"):
            assert case.tolerance.value == 0
            assert all(output.bounds is None for output in case.expected.values()), case.name


def test_indices_are_out_of_range_exactly_in_clamping_cases(suite):
    def is_out_of_range(graph):
        try:
            run(graph.nodes, graph.inputs, graph.outputs)
        except IndexError:
            return True
        return False

    for case in (case for cases in suite.values() for case in cases):
        if case.expected and any(node.operator.takes_indices for node in case.graph.nodes):
            assert is_out_of_range(case.graph) == (case.advisory == "clamping"), case.name


def test_no_case_divides_an_integer_by_zero(suite):
    """An engine may answer that with an error, so no case may require a result."""
    for case in (case for case in suite["div"] if case.expected and len(case.graph.nodes) == 1):
        divisor = case.graph.inputs[case.graph.nodes[0]["b"]]
        assert divisor.dtype.kind == "f" or divisor.all(), case.name


def test_every_advisory_reason_is_in_the_spec_notes(suite):
    notes = (ROOT / "spec_notes.md").read_text()
    for reason in {case.advisory for cases in suite.values() for case in cases if case.level == "advisory"}:
        assert f"`{reason}`" in notes


def can_be_broken(name, rule):
    """Return whether some graph can break this rule of the operator without breaking an earlier one."""
    operand, _, kind = rule.partition(".")
    if kind == "data-type":
        limits = OPERATORS[name].limits[operand]
        return bool(limits.data_type_of) or len(limits.data_types) < 8
    if kind == "rank":
        limits = OPERATORS[name].limits[operand]
        return bool(limits.rank_of) or limits.ranks != range(17)
    graph_level = rule == "input.name" or operand == "build"
    # An axis and a rank are checked first, and a shape that follows from valid operands is valid.
    implied = rule == "dimensions" or (name in ("argMax", "argMin") and operand == "axes") or rule == "c.broadcast-rank"
    return (name == "identity" or not graph_level) and not implied


def own_rule(case):
    """Return the rule that an invalid case breaks first, without the operator's name."""
    with pytest.raises(RuleError) as refusal:
        case.graph.validate()
    return refusal.value.rule.removeprefix(case.graph.nodes[0].name + ".")


def rules_checked(case):
    """Return the rules that validating the case's graph checks, each with whether it held."""
    with audit() as outcomes:
        case.graph.changed().validate()
    return outcomes


@every_operator
def test_every_rule_has_an_invalid_graph(suite, name):
    checked = {rule for case in single_node_cases(suite[name]) for rule in rules_checked(case)}
    broken = {own_rule(case) for case in suite[name] if case.expected is None}
    assert {rule for rule in checked if can_be_broken(name, rule)} <= broken


def test_every_rule_in_the_source_is_reached(suite):
    reached = {rule for cases in suite.values() for case in single_node_cases(cases) for rule in rules_checked(case)}
    for path in (ROOT / "baseline/ops").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "require":
                rule = node.args[1]
                ending = rule.value if isinstance(rule, ast.Constant) else rule.values[-1].value
                assert any(name.endswith(ending) for name in reached), f"{path.name}: {ending}"


# Rules that cannot be broken alone. A scalar has no axis, a hidden size of 0 fits no weights, and no output padding is
# below a stride of 0.
# For quantization, one step of the spec compares all three ranks.
INSEPARABLE = {"input.rank", "inputs.rank", "hiddenSize.in-range", "strides.positive", "scale.rank"}


def test_an_invalid_graph_breaks_only_its_own_rule(suite):
    """Other rules of the same argument are allowed, since a wrong rank is also a wrong shape."""
    breaking_others = []
    for case in (case for cases in suite.values() for case in cases if case.expected is None):
        rule = own_rule(case)
        others = {other.partition(".")[0] for other in broken_rules(case.graph)} - {
            rule.partition(".")[0],
            "dimensions",
        }
        if case.graph.nodes[0].operator.traits.kind is Kind.POSITION:  # its axis is checked again, as a list of one
            others.discard("axes")
        if others and rule not in INSEPARABLE:
            breaking_others.append((case.name, others))
    assert breaking_others == []
