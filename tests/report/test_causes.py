"""Results are grouped by cause, with the traits that set each group apart."""

import json
from itertools import chain, pairwise, product
from pathlib import Path

import pytest
from helpers import case, invoke, scripted, validate, write_cases

from baseline.failures.verdict import NOT_REFUSED, masked
from baseline.report.causes import Causes

REDUCTIONS = ("reduceSum", "reduceMean", "reduceL1", "reduceL2", "reduceMax", "reduceMin", "argMax", "argMin")
WRONG = {"status": "fail", "symptom": "wrong values", "cause": "wrong values", "finding": True}
WRONG_SHAPE = WRONG | {"symptom": "wrong output", "cause": "wrong shape"}
CRASH = {"status": "crash", "symptom": "crash", "cause": "killed by SIGSEGV", "finding": True}


def results(count, operators, *traits, rank=2, **more):
    """Return equal results of the space-separated operators. They pass unless `more` says otherwise."""
    result = {"name": "c", "operators": operators.split(), "status": "pass", "message": "", "rank": rank}
    return [result | {"traits": list(traits)} | more] * count


def error(message):
    headline = message.partition("\n")[0]
    return WRONG | {"symptom": "error", "cause": masked(headline), "headline": headline, "message": message}


def causes_of(*batches):
    causes = Causes()
    for batch in batches:
        for result in batch:
            causes.add(result)
    return causes


def found(causes):
    return [(group.count, group.named_subjects, causes.hints(group)) for group in causes.findings()]


def test_one_fault_of_eight_operators_is_one_cause():
    failing = [results(6, name, "int64", "integers beyond 2^53", **WRONG) for name in REDUCTIONS]
    passing = [results(30, name, trait) for name in REDUCTIONS for trait in ("int64", "float32")]
    assert found(causes_of(*failing, *passing)) == [(48, "8 reduction operators", ["integers beyond 2^53"])]


def test_two_faults_of_one_operator_are_two_causes():
    causes = causes_of(
        results(20, "conv2d", "groups", "bias", **WRONG),
        results(12, "conv2d", "dilations", **WRONG),
        *(results(30, "conv2d", trait) for trait in ("groups", "bias", "strides")),
    )
    assert found(causes) == [(20, "conv2d", ["bias", "groups"]), (12, "conv2d", ["dilations"])]
    assert causes.index_of(results(1, "conv2d", "dilations", **WRONG)[0]) == 1


@pytest.mark.parametrize("outcome", [WRONG, CRASH])
@pytest.mark.parametrize(("trait", "count"), [("NaN", 2), ("float32", 2), ("rank 7 or more", 1), ("int8", 1)])
def test_unrelated_operators_are_joined_only_by_a_trait_that_shared_code_handles(outcome, trait, count):
    batches = [x for name in ("relu", "gemm") for x in (results(9, name, trait, **outcome), results(40, name))]
    assert len(found(causes_of(*batches))) == count


def test_one_error_message_is_two_causes_if_the_traits_differ():
    causes = causes_of(
        results(9, "gather", "negative indices", **error("IndexError: 3")),
        results(8, "conv2d", "dilations", **error("IndexError: 4")),
        *(results(40, name) for name in ("gather", "conv2d")),
    )
    assert found(causes) == [(9, "gather", ["negative indices"]), (8, "conv2d", ["dilations"])]


def test_an_error_in_a_few_cases_joins_a_cause_only_if_they_have_its_traits():
    few = results(1, "concat", rank=7, **error("no")), results(1, "tile", **error("no"))
    causes = causes_of(results(20, "argMax", rank=7, **error("no")), results(40, "argMax", rank=6), *few)
    assert found(causes) == [(21, "argMax, concat", ["rank 7 or more"]), (1, "tile", [])]


def test_a_graph_counts_toward_an_operators_fault_only_if_it_has_the_traits():
    causes = causes_of(
        results(9, "pow", "int64", **WRONG),
        results(40, "pow", "float32"),
        results(2, "pow neg", "int64", **WRONG),
        results(3, "pow sqrt", "float32", **WRONG),
    )
    assert found(causes) == [(11, "pow", ["int64"]), (3, "pow+sqrt", [])]


def test_one_fault_of_an_optimizer_is_one_cause_whatever_operator_its_graphs_test():
    def pooled(count, subject, pool, **outcome):
        return results(count, f"{subject} pad {pool}", f"pad feeding {pool}", subject=subject, **outcome)

    subjects = ("relu", "gemm", "concat", "softmax", "tile")
    failing = [pooled(4, x, "maxPool2d", **WRONG) + pooled(3, x, "averagePool2d", **WRONG) for x in subjects]
    passing = [pooled(5, x, "maxPool2d") + pooled(200, x, "conv2d") for x in subjects]
    assert found(causes_of(*failing, *passing)) == [
        (20, "pad+maxPool2d in graphs", ["pad feeding maxPool2d"]),
        (15, "pad+averagePool2d in graphs", ["pad feeding averagePool2d"]),
    ]


def graphs(count, operators, *traits, **outcome):
    """Return equal results of a chain of operators, filed under the first."""
    names = operators.split()
    edges = [f"{first} feeding {second}" for first, second in pairwise(names)]
    return results(count, operators, *edges, *traits, subject=names[0], **outcome)


OTHER_GRAPHS = [graphs(100, f"{a} {b}") for a, b in product(("pad", "add", "relu", "mul"), ("add", "gemm", "tanh"))]


def test_a_fault_that_later_nodes_often_hide_is_one_cause():
    failing = [graphs(5, f"pad maxPool2d {last}", **WRONG) for last in ("add", "gemm", "tanh")]
    causes = causes_of(*failing, graphs(40, "pad maxPool2d relu"), *OTHER_GRAPHS)
    assert found(causes) == [(15, "pad+maxPool2d in graphs", ["pad feeding maxPool2d"])]


def test_two_near_misses_of_one_formula_are_two_causes():
    formula = "reduceMean sub pow sqrt div"
    failing = graphs(3, formula, "pow with b=4", **WRONG), graphs(2, formula, "sub with broadcasting", **WRONG)
    causes = causes_of(*failing, graphs(60, formula), *OTHER_GRAPHS)
    assert found(causes) == [(3, "pow in graphs", ["pow with b=4"]), (2, "sub in graphs", ["sub with broadcasting"])]


def test_graphs_that_shrink_to_the_same_nodes_are_one_cause():
    shrunk = {"operators": ["prelu"], "traits": ["prelu with a constant slope"], "rank": 2}
    passing = [graphs(200, "relu prelu"), *OTHER_GRAPHS]
    for evidence, count in (({}, 2), ({"shrunk": shrunk}, 1)):
        failing = [graphs(2, f"{first} prelu", **WRONG, **evidence) for first in ("cast", "tile")]
        assert len(found(causes_of(*failing, *passing))) == count


def test_one_error_message_is_two_causes_in_two_unrelated_patterns_but_one_in_many():
    chains = ["pad conv2d", "erf mul", "exp log", "cast tile", "abs sqrt"]
    failing = [graphs(3, each, **error("Invalid model")) for each in chains]
    assert [group.count for group in causes_of(*failing[:2], *OTHER_GRAPHS).findings()] == [3, 3]
    assert [group.count for group in causes_of(*failing, *OTHER_GRAPHS).findings()] == [15]


def test_a_wrong_shape_and_the_errors_that_it_leads_to_are_one_cause(tmp_path):
    batches = [
        graphs(20, "resample2d relu", "resample2d with axes=[1, 2]", **WRONG_SHAPE),
        graphs(4, "resample2d reshape", "resample2d with axes=[1, 2]", **error("cannot reshape")),
        graphs(3, "resample2d gemm", "float16", **error("no kernel")),
        graphs(90, "resample2d relu"),
        *OTHER_GRAPHS,
    ]
    causes = causes_of(*batches)
    assert [(group.count, group.title) for group in causes.findings()] == [(24, "wrong shape"), (3, "no kernel")]
    assert causes.index_of(batches[1][0]) == 0
    (tmp_path / "r.json").write_text(json.dumps({"summary": {}, "stopReason": "", "cases": [*chain(*batches)]}))
    assert "Other symptoms: an error in 4 cases\n" in invoke("report", tmp_path / "r.json").stdout


def test_two_errors_in_one_pattern_stay_two_causes():
    failing = graphs(5, "pad conv2d", **error("no kernel")), graphs(5, "pad conv2d", **error("invalid model"))
    assert len(found(causes_of(*failing, *OTHER_GRAPHS))) == 2


def test_failing_graphs_with_no_passing_ones_are_grouped_by_the_operators_they_share():
    failing = [graphs(2, each, **WRONG) for each in ("pad conv2d", "relu pad", "erf mul")]
    assert [count for count, *_ in found(causes_of(*failing))] == [4, 2]


def test_a_thin_sample_joins_operators_by_a_type_that_they_all_get_wrong():
    failing = [results(1, name, "int64", **WRONG) for name in ("tile", "gather", "max", "div", "pad", "argMax")]
    passing = [results(9, name, "float32") for name in ("tile", "gather", "max", "div", "pad", "argMax", "elu")]
    causes = causes_of(*failing, results(1, "elu", "float32", **WRONG), *passing)
    assert [group.count for group in causes.findings()] == [6, 1]


@pytest.mark.parametrize(
    ("failing", "passing_with", "passing_without", "hints"),
    [
        (8, 0, 40, ["float16"]),
        (8, 3, 40, ["float16"]),
        (8, 0, 0, []),  # nothing else was tried
        (1, 0, 40, []),  # one case may have any trait by chance
        (40, 40, 60, []),  # too many passing cases have it
    ],
)
def test_a_trait_is_named_only_if_it_sets_the_failing_cases_apart(failing, passing_with, passing_without, hints):
    batches = results(failing, "abs", "float16", **WRONG), results(passing_with, "abs", "float16")
    assert found(causes_of(*batches, results(passing_without, "abs"))) == [(failing, "abs", hints)]


def test_a_trait_that_shrinking_removed_is_not_named_and_splits_nothing():
    batches = results(20, "abs", "float16", **WRONG), results(3, "abs", **WRONG), results(60, "abs")
    assert len(found(causes_of(*batches))) == 2
    shrunk = {"operators": ["abs"], "traits": ["float32"], "rank": 2}
    assert found(causes_of(*batches, results(1, "abs", "float16", shrunk=shrunk, **WRONG))) == [(24, "abs", [])]


def test_wrong_values_come_first_and_then_crashes_errors_and_what_is_missing():
    outcomes = [
        WRONG | {"status": "missing", "symptom": "declined", "cause": "no kernel"},
        WRONG | {"symptom": "wrong output", "cause": NOT_REFUSED},
        error("cannot build"),
        CRASH,
        WRONG,
    ]
    causes = causes_of(*(results(9 - i, "abs", **outcome) for i, outcome in enumerate(outcomes)))
    assert [group.title for group in causes.groups()] == [outcome["cause"] for outcome in reversed(outcomes)]


def test_an_engine_that_does_not_validate_has_one_cause_for_that():
    accepted = WRONG | {"symptom": "wrong output", "cause": "invalid graph accepted"}
    raised = [results(1, "div", **error(f"expected a TypeError, got {name}")) for name in ("AxisError", "KeyError")]
    (group,) = causes_of(results(2, "tile", **accepted), *raised).groups()
    assert (group.count, group.title) == (4, NOT_REFUSED)


def test_a_title_names_the_operators_with_the_most_cases_and_the_innermost_error():
    outcome = error("Failed to build: ERROR: [../../src/compiled_model.h:578]\n└ Failed to allocate tensors")
    (group,) = causes_of(results(9, "concat", **outcome), *(results(2, x, **outcome) for x in REDUCTIONS)).groups()
    assert group.named_subjects == "8 reduction operators, concat"
    assert group.title == "Failed to build: ERROR: Failed to allocate tensors"


def test_a_group_gets_its_operator_from_the_cases_and_not_from_their_names(tmp_path):
    cases = [case(f"neg layout=x {i}", [8], [-8], "elu", {"alpha": 2}) for i in range(3)]
    for raw in cases:
        raw["graph"]["operators"][0]["outputs"] = "t"
        raw["graph"]["operators"].append({"name": "neg", "arguments": [{"input": "t"}], "outputs": "y"})
    done = validate(tmp_path, write_cases(tmp_path, *cases, name="elu.json"), *scripted("wrong=8"))
    assert "FAIL elu in graphs (3 cases): wrong values" in done.stdout


def test_a_report_of_the_first_release_is_grouped_as_it_was():
    path = Path(__file__).with_name("report-0.1.0.json")
    lines = invoke("report", path, path).stdout.splitlines()
    assert [line for line in lines if line.startswith(("FAIL", "MISSING"))][:4] == [
        "FAIL gelu in graphs (1 case): wrong values",
        "FAIL relu (1 case): wrong values",
        "FAIL abs, neg (2 cases): error on a valid graph: ValueError: no kernel",
        "MISSING ceil (1 case): no",
    ]
