"""Dividing failing graphs into likely causes, by the pattern of nodes that each cause needs. It is a heuristic.

A pattern is a rule over the traits of graphs, such as "pad feeding conv2d" and "pad with mode=edge". Many graphs that
have a fault's pattern still pass, since a rewrite has further conditions and a later node can hide a wrong value. A
wide pattern, on the other hand, takes in other faults. So there are two steps:

1. Narrow patterns, nearly all of whose graphs fail, divide the failures into clusters.
2. Clusters are joined if all that they have in common is still a pattern of which a fair share fails. Two near misses
   of one formula stay apart, since the formula itself and its other near misses pass.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .contrast import CaseSet, Contrast, Traits, covering
from .failure import Failure, common_traits
from .traits import concerns_shared_code, operators_in

# Shares of the graphs that have a pattern, which must fail:
_MIN_SHARE_TO_COVER = 0.6  # for it to make a cluster
_MIN_SHARE_TO_JOIN = 0.15  # for it to join clusters of one signature
_MIN_SHARE_ACROSS_SYMPTOMS = 0.4  # for it to join clusters of different signatures
_MIN_ADDED_SHARE = 0.04  # among those that a join adds, so that a large cluster cannot carry an unrelated one
_MIN_SHARE_OF_AN_ERROR = 0.01  # for it to confirm that one error message has one cause
_MAX_CAUSES_OF_AN_ERROR = 3  # one message in more patterns than this is likelier to come from one piece of shared code
_MAX_PASSING_SHARE = 0.25  # a pattern that more of the passing graphs have says too little to join anything
_MAX_SINGLE_CLUSTERS = 60  # if no narrow pattern covers more graphs than this, they start in clusters by subject


@dataclass(eq=False, slots=True)
class _Cluster:
    """Failures that seem to have one cause, and the positions of the given groups that they came from."""

    failures: list[Failure]
    common: Traits
    origins: list[int]


def by_pattern(graphs: Sequence[Failure], passing: CaseSet, is_error: bool) -> list[list[Failure]]:
    """Return failing graphs of one signature, divided by cause. `passing` holds all the graphs that pass.

    With `is_error` they share an error message, and so have one cause unless they fall into a few unrelated patterns.
    """
    if is_error and is_explained(graphs, passing, _MIN_SHARE_OF_AN_ERROR):
        return [list(graphs)]
    narrow = _narrow_clusters(graphs, passing)
    clusters = _joined(narrow, [True] * len(narrow), passing, _MIN_SHARE_TO_JOIN)
    if not is_error:
        return [cluster.failures for cluster in clusters]
    causes = [cluster.failures for cluster in clusters if len(cluster.failures) > 1]
    strays = [cluster.failures[0] for cluster in clusters if len(cluster.failures) == 1]
    return [*causes, *filter(None, [strays])] if 1 < len(causes) <= _MAX_CAUSES_OF_AN_ERROR else [list(graphs)]


def across_symptoms(causes: Sequence[list[Failure]], may_lead: Sequence[bool], passing: CaseSet) -> list[list[int]]:
    """Return the positions of causes in groups that seem to be one fault each, with a leading cause first.

    A wrong shape in one node shows as wrong values or as any error, depending on the nodes that follow. Only a cause
    for which `may_lead` is true takes in others.
    """
    return [cluster.origins for cluster in _joined(causes, may_lead, passing, _MIN_SHARE_ACROSS_SYMPTOMS)]


def _narrow_clusters(graphs: Sequence[Failure], passing: CaseSet) -> list[list[Failure]]:
    """Return the graphs that each narrow pattern covers, and then the other graphs."""
    clusters = list(covering(CaseSet(failure.traits for failure in graphs), passing, _MIN_SHARE_TO_COVER))
    rest = sorted(set(range(len(graphs))).difference(*clusters))
    others = defaultdict[object, list[int]](list)
    for position in rest:
        others[graphs[position].subject if len(rest) > _MAX_SINGLE_CLUSTERS else graphs[position].traits].append(
            position
        )
    return [[graphs[position] for position in cluster] for cluster in (*clusters, *others.values())]


def _joined(
    groups: Sequence[list[Failure]], may_lead: Sequence[bool], passing: CaseSet, min_share: float
) -> list[_Cluster]:
    """Return the groups as clusters, after each that may lead, the largest first, has taken in all that it can."""
    clusters = [_Cluster(list(group), common_traits(group), [position]) for position, group in enumerate(groups)]
    left = sorted(clusters, key=lambda cluster: (not may_lead[cluster.origins[0]], -len(cluster.failures)))
    done = []
    while left:
        done.append(leader := left.pop(0))
        while may_lead[leader.origins[0]] and (added := next(_additions(leader, left, passing, min_share), None)):
            for cluster in added:
                leader.failures += cluster.failures
                leader.common &= cluster.common
                leader.origins += cluster.origins
                left.remove(cluster)
    return done


def _additions(
    leader: _Cluster, others: Sequence[_Cluster], passing: CaseSet, min_share: float
) -> Iterator[list[_Cluster]]:
    """Yield the lists of other clusters that a cluster may take in, the most convincing first."""
    index = CaseSet(cluster.common for cluster in others)
    own_passes, subject = passing.count(leader.common), _only_subject(leader)
    options: list[tuple[float, list[_Cluster], bool]] = []
    for pattern in dict.fromkeys(leader.common & cluster.common for cluster in others):
        passes, inside = passing.count(pattern), [others[position] for position in index.positions(pattern)]
        of_subject = [cluster for cluster in inside if subject and _only_subject(cluster) == subject]
        for added, is_one_subject in ((inside, False), (of_subject, True)):
            count = sum(len(cluster.failures) for cluster in added)
            total = len(leader.failures) + count
            if count and total >= min_share * (total + passes):
                options.append((count / (count + passes - own_passes), added, is_one_subject))
    for added_share, added, is_one_subject in sorted(options, key=lambda option: -option[0]):
        failures = [failure for cluster in (leader, *added) for failure in cluster.failures]
        if added_share >= _MIN_ADDED_SHARE and (is_one_subject or is_explained(failures, passing, min_share)):
            yield added


def _only_subject(cluster: _Cluster) -> str:
    """Return the subject of a cluster's failures, or an empty string if they have several."""
    subject = cluster.failures[0].subject
    return subject if all(failure.subject == subject for failure in cluster.failures) else ""


def is_explained(failures: Sequence[Failure], passing: CaseSet, min_share: float) -> bool:
    """Return whether some graphs share a pattern of which `min_share` fails, and that chance does not explain."""
    common, count = common_traits(failures), len(failures)
    uses = (frozenset([trait]) for trait in common if trait.startswith("uses "))
    if any(passing.count(rule) <= count for rule in uses):  # this also holds in a run with few passing cases
        return True
    contrast = Contrast([common] * count, passing, ())
    rule = contrast.rule
    return (
        any(concerns_shared_code(trait) or operators_in([trait]) for trait in rule)
        and contrast.failing_share(rule) >= min_share
        and passing.count(rule) <= _MAX_PASSING_SHARE * passing.count()
    )
