"""The page of `baseline model --html`, and the terminal's lines on layers that were not simply checked."""

import os
import shlex
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pytest

pytest.importorskip("onnx")

import onnx
from helpers import invoke
from real_models.small import model_of, noise

from baseline.failures.verdict import Status
from baseline.formats.onnx.importing import import_model
from baseline.model.diagnosis import Diagnosis
from baseline.model.html import write_html
from baseline.model.outcome import Outcome
from baseline.model.terminal import describe_fallback

HOSTILE = "</pre></title><script>alert(1)</script>{{7*7}}" + "_long" * 20
X = noise(3, 8)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not os.environ.get("BASELINE_BROWSER"):
        pytest.skip("BASELINE_BROWSER is not set")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=os.environ["BASELINE_BROWSER"])


def troubled(half):
    """A model with two Tanh layers, an operator that WebNN lacks, and a square that overflows in float16."""
    body = f"""
        a = Tanh(x) m = MatMul(a, w) [second] t = Tanh(m) big = Mul(t, gain) h = Cast<to = {10 if half else 1}>(big)
        s = Mul(h, h) r = Sqrt(s) y = Cast<to = 1>(r) z = Atan(x)
    """
    model = model_of(body, {"x": X}, {"w": noise(8, 8), "gain": np.float32(1000)}, outputs="yz")
    for i in (0, 5, 8):
        model.graph.node[i].name = f"{HOSTILE}{i}"
    return model


@pytest.mark.whole_suite
def test_the_page_in_a_browser(command, browser):
    onnx.save(troubled(half=False), "original.onnx")
    Path("pages").mkdir()
    options = "--against", "original.onnx", "--out", "found #1?", "--html", "pages/page.html"
    assert command(troubled(half=True), *options, backend="model_backends:TanhIsSigmoid").returncode == 1
    page = browser.new_page()
    page.goto(Path("pages/page.html").resolve().as_uri())

    assert page.locator("script").count() == 0
    assert page.locator("h2").first.inner_text() == "The model's own types overflow"
    for section, name in [("range", 5), ("conversion", 5), ("engine", 0), ("webnn", 8)]:
        assert f"{HOSTILE}{name}" in page.locator(f"section.{section}").text_content()

    fault = page.locator(".fault", has_text="2 Tanh")
    assert "share one fault" in fault.inner_text()
    links = [
        Path(unquote(urlparse(url).path)) for url in fault.locator("a").evaluate_all("all => all.map(a => a.href)")
    ]
    assert [(path.suffix, path.exists()) for path in links] == [(".json", True), (".md", True)]
    assert invoke(*shlex.split(fault.locator("> pre").inner_text())[1:]).returncode == 1

    def top(selector):
        return page.locator(selector).first.bounding_box()["y"]

    assert top(".magnitude.overflow") < top(".range line.limit") < top(".magnitude:not(.overflow)")
    assert "%" in fault.locator(".scale").first.inner_text()
    bar, track = (page.locator(selector).first.bounding_box()["width"] for selector in (".track i", ".track"))
    assert bar / track == pytest.approx(1, abs=0.02)

    closed = fault.locator("details:not([open]) > div")
    target = closed.get_attribute("id")
    page.locator(f"svg a[href='#{target}']").first.click()
    assert page.locator(f"#{target}").is_visible()

    page.locator("details").evaluate_all("all => all.forEach(x => x.open = true)")
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_next_command_writes_the_findings(command):
    model = model_of("y = Tanh(x)", {"x": X})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "a b"
    done = command(
        model, "--dim", "a b=2", "--seed", "-3", "--html", "page.html", backend="model_backends:TanhIsSigmoid"
    )
    line = done.stdout.splitlines()[-1].strip()
    assert line.replace("'", "&#39;") in Path("page.html").read_text()
    assert invoke(*shlex.split(line)[1:]).returncode == 1
    assert len(list(Path("findings").glob("tanh-fail-*.md"))) == 1


def test_what_keeps_a_model_from_webnn_is_listed_in_one_place(command):
    body = "a = Atan(x) b = Atan(a) t = Tanh(b) y = Reshape(t, shape)"
    np.savez("inputs.npz", **(inputs := {"x": X, "shape": np.int64([4, 6])}))
    done = command(model_of(body, inputs), "--inputs", "inputs.npz", "--partial", backend="model_backends:DeclinesTanh")
    lines = done.stdout.partition("as one WebNN graph:\n")[2].splitlines()
    assert lines[:3] == [
        "  2 Atan: WebNN has no such operator",
        "  1 Reshape: a shape or setting depends on the input's values",
        "  1 Tanh: this engine declines it (no tanh)",
    ]


def test_fallback_second_opinions_and_unchecked_layers_are_reported(tmp_path):
    model = import_model(model_of("a = Neg(x) b = Abs(a) c = Relu(b) y = Exp(c)", {"x": X}))
    outcomes = [
        Outcome(Status.PASS, fallback=("Neg",)),
        Outcome(Status.PASS, fallback=()),
        Outcome(Status.PASS, second_opinion="ONNX's evaluator"),
        Outcome(Status.UNCHECKED, "it is random"),
    ]
    diagnosis = Diagnosis(model, alone=dict(zip(model.layers, outcomes)))
    report = diagnosis.report({"model": "m.onnx", "seed": 0, "dims": {}})
    assert [layer.get("ranOn") for layer in report["layers"]] == ["cpu", "device", None, None]
    assert (report["layers"][2]["secondOpinion"], report["summary"]["unchecked"]) == ("ONNX's evaluator", 1)
    assert describe_fallback(diagnosis).startswith("1 of 4 layers fell back to the CPU")
    write_html(diagnosis, report, "engine", [], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    for text in ("fell back to the CPU", "unchecked: 1 Exp (it is random)", "1 Relu (ONNX&#39;s evaluator)"):
        assert text in page
