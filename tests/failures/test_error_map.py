"""Heat maps of a tensor's wrong elements."""

import numpy as np

from baseline.failures.error_map import error_map


def test_one_wrong_element_among_millions_shows():
    wrong = np.zeros((3, 1000, 1, 700), bool)
    wrong[2, 999, 0, 350] = True
    places = error_map(wrong)
    assert [strip["where"] for strip in places["axes"]] == ["only at 2", "only at 999", "only at 350"]
    assert places["plane"] == {"axes": [1, 3], "rows": ["0" * 64] * 63 + ["0" * 32 + "1" + "0" * 31]}


def test_a_vector_has_only_a_strip():
    (strip,) = error_map(np.arange(100) % 8 == 7).pop("axes")
    assert (strip["shades"][:9], strip["where"]) == ("000000090", "at 12 places from 7 to 95")
