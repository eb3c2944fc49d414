"""Each operator's docstring has an equation, shapes, a working example and a link, and users see it everywhere."""

import doctest
import pydoc
import re

import numpy as np
import pytest
import write_derived

import baseline
from baseline.ops import OPERATORS

# The section of the spec's index.bs that defines each operator, where its anchor is not the name in lower case.
SECTIONS = {
    "argminmax": "argMin argMax",
    "batchnorm": "batchNormalization",
    "instancenorm": "instanceNormalization",
    "layernorm": "layerNormalization",
    "hard-sigmoid": "hardSigmoid",
    "hard-swish": "hardSwish",
    "pool2d-average": "averagePool2d",
    "pool2d-l2": "l2Pool2d",
    "pool2d-max": "maxPool2d",
    "binary": "add sub mul div max min pow",
    "unary": "abs ceil cos erf exp floor identity log neg reciprocal roundEven sign sin sqrt tan",
    "logical": "equal notEqual greater greaterOrEqual lesser lesserOrEqual logicalNot logicalAnd logicalOr logicalXor "
    "isNaN isInfinite",
    "reduce": "reduceL1 reduceL2 reduceLogSum reduceLogSumExp reduceMax reduceMean reduceMin reduceProduct reduceSum "
    "reduceSumSquare",
}
ANCHORS = {name: anchor for anchor, names in SECTIONS.items() for name in names.split()} | {
    name: f"{name}-method"
    for name in (
        "gelu",
        "relu",
        "resample2d",
        "reshape",
        "reverse",
        "sigmoid",
        "softmax",
        "softplus",
        "softsign",
        "tanh",
    )
}


def run_examples(function):
    """Run the examples in a function's docstring, and return their source."""
    test = doctest.DocTestParser().get_doctest(function.__doc__, {"baseline": baseline, "np": np}, "", None, 0)
    report = []
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert attempted and not failed, "".join(report)
    return "".join(example.source for example in test.examples)


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_the_docstring_is_complete_and_its_example_is_right(name):
    operator = OPERATORS[name]
    function = getattr(baseline, operator.python_name)
    summary, equation, *_, shapes, _, link = function.__doc__.split("\n\n")
    assert re.fullmatch(r"[A-Z].*\.", summary)
    assert equation.startswith("    ") and " = " in equation
    assert shapes.startswith("Shapes:")
    assert f"baseline.{operator.python_name}(" in run_examples(function)
    if operator.is_extension:
        assert "https://www.tensorflow.org/" in link and link.endswith(operator.python_name)
    else:
        assert link == f"Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-{ANCHORS.get(name, name.lower())}"


def test_the_example_of_evaluator_is_right():
    assert "baseline.evaluator(" in run_examples(baseline.evaluator)


def test_help_stubs_and_the_reference_show_the_docstring():
    texts = [pydoc.render_doc(each, renderer=pydoc.plaintext) for each in (baseline.lstm, baseline.GraphBuilder.lstm)]
    texts += [path.read_text(encoding="utf-8") for path in write_derived.derived_files()]
    for text in texts:
        for part in ("new h = o * f3(new c)", "[steps, batch, input_size]", "baseline.lstm(x, ", "mlgraphbuilder-lstm"):
            assert part in text
