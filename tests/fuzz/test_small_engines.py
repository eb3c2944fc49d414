"""The fuzzer keeps an engine busy even if it has few operators or data types."""

import pytest
from helpers import invoke, python_command
from score_fuzzer import InProcess

from baseline.backends import Unsupported
from baseline.fuzz.campaign import Campaign

FIVE = {"add", "relu", "matmul", "gather", "softmax"}


def fuzzed(supports, count, seed=0):
    """Return the campaign, and the graphs that ran on an engine that takes a node if `supports(node, data_type)`."""
    ran = []

    def run(graph):
        if not all(supports(node, graph.tensors[node.primary_input].data_type) for node in graph.nodes):
            raise Unsupported
        ran.append(graph)
        return graph.reference_outputs()

    campaign = Campaign(InProcess(run), seed=seed)
    list(campaign.run(count))
    return campaign, ran


@pytest.mark.parametrize(("seed", "only_float32"), [(0, False), (1, True), (2, True)])
@pytest.mark.whole_suite
def test_nearly_all_graphs_run_on_an_engine_of_five_operators(seed, only_float32):
    campaign, ran = fuzzed(lambda node, kind: node.name in FIVE and (kind == "float32" or not only_float32), 20, seed)
    assert campaign.statuses == {"pass": 19, "unsupported": 1}
    assert {name for graph in ran if len(graph.nodes) > 1 for name in graph.operator_names} == FIVE


def test_declines_of_other_operators_do_not_rule_out_a_data_type():
    _, ran = fuzzed(lambda node, kind: kind != "float32" or node.name == "conv2d", 30)
    assert "float32" in {
        graph.tensors[node.primary_input].data_type for graph in ran if len(graph.nodes) > 1 for node in graph.nodes
    }


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.whole_suite
def test_the_example_backend_can_be_fuzzed(tmp_path, seed):
    backend = "--command", python_command("examples/backend.py")
    done = invoke("fuzz", *backend, "--op", "gather", "--cases", 20, "--seed", seed, "--out", tmp_path)
    assert (done.returncode, "20 graphs: 19 pass, 1 unsupported" in done.stdout) == (0, True), done.text


def test_a_graph_that_was_never_sent_is_not_counted_as_unsupported(tmp_path):
    backend = "--command", python_command("examples/backend.py")
    done = invoke("fuzz", *backend, "--op", "relu", "--cases", 20, "--out", tmp_path)
    assert (done.returncode, ": 1 unsupported\n19 more were not sent" in done.stdout) == (2, True), done.text
