"""Keeping long sums sharp: each has few terms that are not zero, and each place has its turn in one of them."""

import numpy as np

from ...accuracy.bounds.terms import LONG_SUM
from ...core.data_types import Array
from .stream import Stream

# The most terms of about one size, by data type, whose worst rounding error stays well below one of them.
ROUNDED_TERMS = {"float32": 768, "float16": 9}
EXACT_TERMS = {"float32": 1 << 22, "float16": 1500}  # of 1 or -1, where a lone operator adds them without rounding
SHARED_TERMS = 6  # where the sum is not the result, but passes through a division, a root or a logarithm
_FEWEST_HANDS = 5  # bounds count the non-zero terms only if at most a quarter are
_POWERS = (16, 15, 8, 24, 11)  # at which an index outgrows 16 bits, a signed 16, 8, float32 and float16


def landmarks(count: int) -> list[int]:
    """The places that kernels get wrong most, the likeliest first."""
    places = [count - 1, 0, *(2**power + step for step in (0, -1, 1) for power in _POWERS), count - 2, 1, count // 2]
    return [place for place in dict.fromkeys(places) if 0 <= place < count]


def places(random: Stream, count: int) -> Array:
    """Each place once: the landmarks, and then the others in any order."""
    first, shuffled = landmarks(count), random.permutation(count)
    return np.concatenate([first, shuffled[~np.isin(shuffled, first)]])


def deal(random: Stream, rows: int, lanes: int, channels: int, taps: int, most: int) -> tuple[Array, Array]:
    """Patterns by [hand, channel] for the rows of one factor, and by [hand, channel, tap] for the other's lanes.

    Any two share at most `most` places, and every place is shared by two, if the rows and lanes are enough for that.
    """
    count = channels * taps
    hands = -(-count // most)
    if hands == 1:
        return np.ones((1, channels), bool), np.ones((1, channels, taps), bool)
    hands = max(hands, _FEWEST_HANDS) if count > LONG_SUM else hands
    lane_hands = min(lanes, hands)
    row_hands = min(rows, channels, -(-hands // lane_hands))
    row_of_channel = random.permutation(channels) % row_hands
    order = places(random, count)
    row_of_place, for_lanes = row_of_channel[order // taps], np.zeros((lane_hands, count), bool)
    for row in range(row_hands):
        dealt = order[row_of_place == row][: most * lane_hands]
        for_lanes[np.arange(dealt.size) % lane_hands, dealt] = True
    return row_of_channel == np.arange(row_hands)[:, None], for_lanes.reshape(lane_hands, channels, taps)


def in_turn(hands: Array, count: int) -> Array:
    """A hand for each of that many rows or lanes."""
    return hands[np.arange(count) % len(hands)]


def dealt(random: Stream, lanes: int, count: int, most: int) -> Array:
    """Ones and zeros, by [lane, place]."""
    return in_turn(deal(random, 1, lanes, count, 1, most)[1][..., 0], lanes).view(np.int8)
