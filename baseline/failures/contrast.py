"""Finding the traits that set failing cases apart from passing ones.

A rule is a few traits that must all be present. Rules are chosen by minimum description length: a rule is believed only
if stating it, and then which cases fail inside and outside it, takes fewer bits than listing the failing cases does.
That keeps out traits that a few cases share by chance.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TypeAlias

Traits: TypeAlias = frozenset[str]

_BITS_PER_TRAIT = 8.0  # about what it takes to name one trait among all
_MAX_TRAITS = 3
_BEAM_WIDTH = 8
_MAX_RULES = 100  # of one covering, which bounds its time
_ONE_RANK = re.compile(r"rank [1-9]\d*")  # it splits by accident, since a suite gives each rank its own shapes
_BITS_PER_SPLIT = 4.0
_MIN_SHARE_TO_SPLIT = 0.6  # of the cases that meet a rule, the share that must fail for it to be a cause of its own


class CaseSet:
    """Cases with their traits, indexed so that the cases that meet a rule are found with bit operations."""

    def __init__(self, cases: Iterable[Traits]) -> None:
        self.cases = list(cases)
        self.all = (1 << len(self.cases)) - 1
        bitmaps = defaultdict[str, bytearray](lambda: bytearray(len(self.cases) // 8 + 1))
        for position, traits in enumerate(self.cases):
            byte, bit = position >> 3, 1 << (position & 7)
            for trait in traits:
                bitmaps[trait][byte] |= bit
        self.having = {trait: int.from_bytes(bitmap, "little") for trait, bitmap in bitmaps.items()}

    def count(self, rule: Traits = frozenset()) -> int:
        """Return the number of cases that have all the traits of `rule`."""
        return self._meeting(rule).bit_count() if rule else len(self.cases)

    def positions(self, rule: Traits) -> list[int]:
        """Return the positions of the cases that have all the traits of `rule`."""
        return _set_bits(self._meeting(rule))

    def _meeting(self, rule: Traits) -> int:
        mask = self.all
        for trait in rule:
            mask &= self.having.get(trait, 0)
        return mask


class Contrast:
    """Some failing cases, set against the passing cases of the same operators.

    `shrunk` holds the traits of some failing cases before and after shrinking. A rule that such a case stopped meeting,
    while it went on failing, is not the cause.
    """

    def __init__(self, failing: Iterable[Traits], passing: CaseSet, shrunk: Sequence[tuple[Traits, Traits]]) -> None:
        self.failing, self.passing, self._shrunk = CaseSet(failing), passing, shrunk
        self.common: Traits = frozenset.intersection(*self.failing.cases, *(after for _, after in shrunk))

    @cached_property
    def rule(self) -> Traits:
        """The traits that all failing cases have and that best set them apart. It is empty if there are none."""
        return best_rule(self.common, self.bits)

    def bits(self, rule: Traits) -> float:
        """Return the number of bits that say which cases fail, to a reader who knows `rule`."""
        if any(rule <= before and not rule <= after for before, after in self._shrunk):
            return math.inf
        failing, passing = self.failing.count(rule), self.passing.count(rule)
        return _bits(failing, passing) + _bits(self.failing.count() - failing, self.passing.count() - passing)

    def failing_share(self, rule: Traits) -> float:
        """Return the share of the cases that meet `rule` that fail."""
        failing = self.failing.count(rule)
        return failing and failing / (failing + self.passing.count(rule))

    def rule_of_a_part(self) -> Traits:
        """Return a rule that marks out some of the failing cases as having a cause of their own, or an empty one."""

        def is_a_part(rule: Traits) -> bool:
            return not rule <= self.common and self.failing_share(rule) >= max(_MIN_SHARE_TO_SPLIT, overall)

        overall = self.failing_share(frozenset())
        rule = best_rule([x for x in self.failing.having if not _ONE_RANK.fullmatch(x)], self.bits, is_a_part)
        return rule if cost(rule, self.bits) + _BITS_PER_SPLIT < cost(self.rule, self.bits) else frozenset()


def covering(failing: CaseSet, passing: CaseSet, min_share: float) -> Iterator[list[int]]:
    """Yield the positions of the failing cases that one rule explains, the best rule first, while there is one.

    At least `min_share` of the cases that meet the rule must fail, and two at least. Each case is yielded at most once.
    """
    left = failing.all
    for _ in range(_MAX_RULES):
        if not (covered := _best_cover(failing, left, passing, min_share)):
            return
        left &= ~covered
        yield _set_bits(covered)


def _best_cover(failing: CaseSet, left: int, passing: CaseSet, min_share: float) -> int:
    """Return the mask of the failing cases, among `left`, that meet the best rule. It is 0 if no rule is believed.

    This is the beam search of `best_rule` on masks, since graphs have thousands of traits.
    """
    total, passes = left.bit_count(), passing.count()
    traits = [(mask & left, passing.having.get(trait, 0)) for trait, mask in sorted(failing.having.items())]
    best, beam = (_bits(total, passes), 0), [(left, passing.all, [x for x in traits if x[0].bit_count() > 1])]
    for length in range(1, _MAX_TRAITS + 1):
        longer = {}
        for fails, others, useful in beam:
            narrowed = [(both, having) for mask, having in useful if (both := mask & fails).bit_count() > 1]
            for mask, having in narrowed:
                count = mask.bit_count()
                if _BITS_PER_TRAIT * length + _bits(total - count, passes) >= best[0] + _BITS_PER_TRAIT:
                    continue  # it covers too few, even if no passing case meets it
                if (still := having & others) != others:
                    also = still.bit_count()
                    bits = _BITS_PER_TRAIT * length + _bits(count, also) + _bits(total - count, passes - also)
                    if count >= min_share * (count + also) and bits < best[0]:
                        best = bits, mask
                    if also:
                        longer[bits, mask] = mask, still, narrowed
        beam = [longer[key] for key in sorted(longer)[:_BEAM_WIDTH]]
    return best[1]


def _set_bits(mask: int) -> list[int]:
    return [match.start() for match in re.finditer("1", f"{mask:b}"[::-1])]


def cost(rule: Traits, bits: Callable[[Traits], float]) -> float:
    """Return the description length of a rule together with the results that it explains."""
    return _BITS_PER_TRAIT * len(rule) + bits(rule)


def best_rule(
    traits: Iterable[str], bits: Callable[[Traits], float], accept: Callable[[Traits], bool] = bool
) -> Traits:
    """Return the rule made of `traits` that has the lowest cost, by beam search. It is empty or accepted."""
    beam: list[Traits] = [frozenset()]
    scored: list[tuple[float, int, list[str]]] = [(bits(frozenset()), 0, [])]
    for _ in range(_MAX_TRAITS):
        longer = {rule | {trait} for rule in beam for trait in traits if trait not in rule}
        best = sorted((cost(rule, bits), sum(map(_vagueness, rule)), sorted(rule)) for rule in longer)
        beam = [frozenset(rule) for *_, rule in best[:_BEAM_WIDTH]]
        scored += islice((entry for entry in best if accept(frozenset(entry[2]))), 1)
    return frozenset(min(scored)[2])


def _vagueness(trait: str) -> int:
    """Break ties between traits that fit equally well, in favour of "int64" over "64-bit integers".

    A trait that names its operator, such as "pad with mode=edge", also wins over "mode=edge".
    """
    names_a_node = " with " in trait or " feeding " in trait
    return trait.endswith(("integers", "floats")) + bool(_ONE_RANK.fullmatch(trait)) - names_a_node


def _bits(failing: int, passing: int) -> float:
    """Return the Krichevsky-Trofimov code length of a sequence with these numbers of failures and passes."""
    beta = math.lgamma(failing + 0.5) + math.lgamma(passing + 0.5) - math.lgamma(failing + passing + 1)
    return (math.log(math.pi) - beta) / math.log(2)
