"""Delta debugging finds the items that a failure needs."""

from hypothesis import given
from hypothesis import strategies as st

from baseline.failures.minimizing import minimize


@given(st.integers(1, 300), st.data())
def test_exactly_the_needed_items_are_kept_in_order(count, data):
    needed = data.draw(st.sets(st.integers(0, count - 1), min_size=1, max_size=4))
    assert minimize(range(count), needed.issubset) == sorted(needed)


def test_an_item_is_tried_again_once_another_has_gone():
    def fails(items):
        return "x" in items and ("a" in items or "b" not in items)

    assert minimize("axb", fails) == ["x"]


def test_the_search_stops_at_its_limit_with_a_list_that_still_fails():
    tested = []

    def fails(items):
        tested.append(items)
        return 999 in items

    assert minimize(range(1000), fails, max_tests=2) == tested[-1]
    assert [len(items) for items in tested] == [500, 250]
