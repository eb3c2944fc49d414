"""The generated page docs/api/python.md."""

import pytest
import write_python_reference


def test_the_page_is_current():
    pytest.importorskip("onnx")
    page = write_python_reference.PAGE.read_text(encoding="utf-8")
    assert page == write_python_reference.current_page(), "run scripts/write_python_reference.py"


def test_a_function_gets_its_signature_and_its_sections_as_markdown():
    def scale(x: float, *, by: int = 2) -> float:
        """Multiply.

        Args:
            x: A number: any
                at all.
            by: The factor.

        Returns:
            The product.
        """

    assert list(write_python_reference.paragraphs("m.scale", scale)) == [
        "## `m.scale`",
        "```text\nscale(x: float, *, by: int = 2) -> float\n```",
        "Multiply.\n\n**Arguments:**\n\n- `x`: A number: any at all.\n- `by`: The factor.\n\n**Returns:** The product.",
    ]


def test_a_public_method_without_a_docstring_is_an_error():
    class Documented:
        """A class."""

        def bare(self):
            pass

    with pytest.raises(ValueError, match=r"Documented\.bare is public, but has no docstring"):
        list(write_python_reference.paragraphs("m.Documented", Documented))
