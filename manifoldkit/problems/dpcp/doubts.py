"""Which of the slabs that were found is the answer, and when it is still in doubt."""

import math
from typing import NamedTuple

import numpy as np

from .candidate import CLEAR, Candidate

TIE = 0.85
"""Another slab ties with the best if it has this share of its score."""

SMALLEST_CORE = 1 / 14
"""A plane is looked for within a thick slab if it holds this share of it."""


class Winner(NamedTuple):
    """The best subspace, the reasons to doubt it, and a value that was taken for "missing"."""

    best: Candidate
    doubts: list[str]
    code: float = math.nan


def is_beyond_doubt(slab: Candidate) -> bool:
    """Whether further starts can be spared."""
    is_flat = slab.flatness > (CLEAR / 2 if slab.is_significant else 10 * CLEAR)
    return is_flat and slab.stands_out and not (slab.may_be_rounding or slab.tapers)


def is_same(first: Candidate, second: Candidate) -> bool:
    """Whether one only widens or narrows the other."""
    return 2 * int(np.count_nonzero(first.inliers & second.inliers)) > min(
        first.count, second.count
    )


def may_hide_a_plane(slab: Candidate) -> bool:
    """A thick slab may be swollen by strays, or be only the outline of a flat scene."""
    if slab.is_exact or slab.flatness < 2:
        return False
    if slab.rank > 4 or slab.flatness < 3 * CLEAR:
        return True
    is_outline = slab.count > 0.7 * len(slab.squares)
    return is_outline and slab.flatness < CLEAR * (5 if slab.looks_like_noise else 20)


def _is_plane_within(core: Candidate, outer: Candidate) -> bool:
    """Whether `core` is the plane and `outer` its clutter, and not a part of a rough plane."""
    is_box = not outer.has_tails and outer.count > 0.7 * len(outer.squares)
    is_clutter = is_box or outer.flatness < CLEAR / 2
    # Rounded samples form a lattice. It has fuller and emptier cuts, and planes with gaps between.
    is_cut, is_rounded = not (core.is_exact or core.has_tails), core.cloud.units.steps.any()
    if core.is_exact and core.shares.max() < 1 - 1e-9 and core.count < len(core.squares):
        beside = np.sort(core.squares[~core.inliers])[: core.count // 2 + 1]
        if is_rounded or core.step or beside[-1] < 4 * beside[len(beside) // 8]:
            return False
    return (
        core.count > SMALLEST_CORE * outer.count
        and core.level < outer.level / (3 if is_clutter and not is_cut else 8)
        and (is_clutter or (core.spread > 2 * outer.level and not (is_cut and is_rounded)))
        and outer.inliers[core.inliers].mean() > 0.9
        and core.flatness > CLEAR / 2
        and core.noise.strays < core.count / 3
        and core.step < outer.level / 2
        and not core.may_be_rounding
        and core.evidence_among(core.inliers | outer.inliers) > 2
    )


def _yields(slab: Candidate, other: Candidate) -> bool:
    """Whether `slab` is only a rounding level of `other`, or only the clutter around it."""
    if other is slab or not is_same(slab, other):
        return False
    if slab.may_be_rounding:
        is_wider = other.count > slab.count and other.level < 5 * slab.step
        return is_wider and other.stands_out and not other.may_be_rounding
    return other.level < slab.level / 3 and may_hide_a_plane(slab) and _is_plane_within(other, slab)


def choose(found: list[Candidate]) -> Winner:
    """The slab with the best score, and the reasons to distrust it."""
    kept = [slab for slab in found if not any(_yields(slab, other) for other in found)]
    best, *others = sorted(kept or found, key=lambda slab: slab.standing, reverse=True)
    doubts = []
    if best.may_be_rounding:
        doubts.append("The inliers fit exactly, but rounding to a few levels could explain that.")
    elif not best.stands_out:
        doubts.append(
            "Nothing stands out: the samples do not determine a subspace. Its dimension may be "
            "lower, or the inliers too few to be found."
        )
    elif best.tapers:
        doubts.append(
            "The inliers lie at an edge of the cloud and thin out gradually, as in any skewed "
            "cloud, so they do not determine a subspace."
        )
    if rival := next(
        (slab for slab in others if slab.stands_out and not is_same(slab, best)), None
    ):
        # Between a larger plane and a much flatter one, the ranking is a matter of taste.
        is_close = best.flatness < 2 * CLEAR or (
            rival.count > 0.9 * best.count and rival.flatness > CLEAR
        )
        if rival.score > (0.6 if is_close else TIE) * best.score:
            doubts.append(
                f"Another subspace stands out about as well: it holds {rival.count} of the "
                f"{len(best.squares)} searched samples, and this one {best.count}. To get it, fit "
                "the outliers of this one."
            )
    return Winner(best, doubts)
