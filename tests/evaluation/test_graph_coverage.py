"""The formulas of the graphs suite make the graph transformers of ONNX Runtime fire, and their near misses do not."""

import pytest

pytest.importorskip("onnxruntime")

from graph_coverage import Coverage, tables

from baseline.generate.suite import planned_cases


def coverage_of(name):
    """Return the coverage of one case."""
    coverage = Coverage()
    (planned,) = (case for case in planned_cases("graphs", 0, [name.split()[0]]) if case.name == name)
    coverage.add(planned.make())
    return coverage


@pytest.mark.parametrize(
    ("transformer", "name", "near_miss"),
    [
        ("SkipLayerNormFusion", "layerNormalization float32 formula skip-layer-norm", "add-1 becomes-sub"),
        ("BiasGeluFusion", "gelu float32 formula bias-gelu", "add-1 b-is-a-column"),
        ("FastGeluFusion", "tanh float32 formula gelu-tanh", "pow-1 b-changed"),
        ("DoubleQDQPairsRemover", "quantizeLinear float32 formula requantized-twice", "dequantizeLinear-1 is-output"),
        ("SliceConcatToSpaceToDepthFusion", "concat float32 formula space-to-depth", "concat-1 axis-changed"),
    ],
)
def test_a_formula_fires_its_transformer_and_a_near_miss_does_not(transformer, name, near_miss):
    assert coverage_of(name).fired[transformer]
    assert not coverage_of(f"{name}, {near_miss}").fired[transformer]


def test_pairs_are_counted_by_how_their_middle_value_is_used():
    coverage = coverage_of("conv2d float32 chain conv2d relu, one-image, middle-is-output")
    assert coverage.pairs == {"": {("convolution", "clipping")}, "output": {("convolution", "clipping")}}
    assert "| Pairs whose middle value is an output | 400 | 1 |" in tables({"one": coverage})
