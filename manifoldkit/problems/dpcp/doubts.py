"""How refined subspaces are ranked, and when the best of them is still in doubt."""

import numpy as np

from ..._utils.arrays import Array
from .estimate import Candidate
from .score import THIN

_SPANS, _CLEAR = 2.0, 5.0  # values of `Candidate.flatness`

ONLY_ROUNDING = (
    "The inliers fit exactly, but their columns have so few levels that rounding could explain "
    "that. Nothing else stands out."
)


def spans(estimate: Candidate) -> bool:
    """Whether the inliers spread beyond their noise in every direction of the subspace."""
    return estimate.form.dim == 0 or estimate.flatness > _SPANS


def stands_out(estimate: Candidate) -> bool:
    """Whether the inliers are more than a clump, a line, or a box of clutter."""
    if estimate.flatness > _CLEAR:
        return True
    # The densest part of a skewed cloud is a box too, and lies at its edge.
    return spans(estimate) and (
        not estimate.is_box or (estimate.is_significant and not estimate.is_edge)
    )


def merit(estimate: Candidate) -> float:
    """The score, discounted as far as the inliers are a clump or a line: any subspace holds one."""
    clarity = 1 / (1 + (2 * _CLEAR / estimate.flatness) ** 2) if estimate.flatness else 0.0
    return (
        estimate.score * clarity if stands_out(estimate) else min(estimate.score, 0) + clarity - 1
    )


def is_beyond_doubt(estimate: Candidate) -> bool:
    """Whether further starts can be spared."""
    return estimate.flatness > (_CLEAR if estimate.is_significant else 20 * _CLEAR)


def may_be_clutter(estimate: Candidate) -> bool:
    """A slab with most of the samples may be the outline of a flat scene, unless it is thin."""
    if estimate.count < 0.7 * len(estimate.squares) or estimate.is_exact:
        return False
    return estimate.thickness > THIN / 10 or estimate.flatness < _CLEAR


def is_plane_within(core: Candidate, outer: Candidate) -> bool:
    """Whether `core` is the plane and `outer` its clutter, not a rounding level or a scan line."""
    is_clutter = outer.is_box or outer.flatness < _CLEAR
    is_wide = core.spreads[-1] > _SPANS * outer.level or (is_clutter and spans(core))
    is_sharp = core.level < outer.level / (2 if is_clutter else 4)
    # Where rounding alone makes `outer` thick, a small core is a plane of the levels' lattice.
    is_full = core.noise.excess > (core.count if outer.is_resolved else outer.count) / 2
    return is_wide and is_sharp and is_full and core.step < outer.level / 10


def is_same(found: Candidate, best: Candidate) -> bool:
    """Whether `found` only widens or narrows `best`."""
    for level, other in (found, best), (best, found):
        gaps = level.constant_column  # filled rows may lie on both, though the two cross
        if gaps is not None and gaps[other.inliers].mean() > _CLEAR * other.level:
            return False
    count = min(found.count, best.count) if stands_out(best) else found.count
    return bool(2 * np.count_nonzero(found.inliers & best.inliers) > count)


def outweighs_levels(best: Candidate, levels: Array) -> bool:
    """Whether no level of a column holds enough samples to displace `best`."""
    fullest = max(np.unique(column, return_counts=True)[1].max() for column in levels.T)
    return stands_out(best) and (best.is_exact or 2 * merit(best) > min(fullest, len(levels) / 2))


def is_better_level(level: Candidate, best: Candidate) -> bool:
    """Whether an exact fit that rounding could explain is still far better than anything else."""
    is_far_better = level.score > 2 * merit(best) and level.count > 2 * best.count
    return level.is_exact and stands_out(level) and (is_far_better or not stands_out(best))


def signs_of_fill_value(level: Candidate, plane: Candidate) -> int:
    """How many signs say that `level` is a code for "missing": one is a doubt, and two decide.

    Unlike the exact floor of a drawing, such a code lies apart from the other samples; and it cuts
    through them, or their `plane` has noise that is more than rounding.
    """
    if level.constant_column is None or plane.is_exact or not stands_out(plane):
        return 0
    gap, tenth = np.quantile(level.constant_column[~level.inliers], [0.005, 0.1])
    is_apart = gap > max(tenth / 2, 10 * plane.level)
    is_noisy = plane.is_resolved and not plane.is_even(plane.inliers & ~level.inliers)
    return int(is_apart) + (is_noisy or not level.is_edge)


def doubts_about(best: Candidate, rival: Candidate | None) -> list[str]:
    """The reasons to distrust `best`, each in a sentence or two."""
    if not stands_out(best):
        margin = _CLEAR if spans(best) else _SPANS
        return [
            f"Nothing stands out. The inliers spread well beyond their noise in only "
            f"{np.sum(best.spreads > margin * best.level)} of the {best.form.dim} dimensions, so "
            "they do not determine the subspace. Its dimension may be lower, or the inliers too "
            "few to be found."
        ]
    if best.taper > (0.1 if best.flatness > 3 * _CLEAR else 0.03):
        return [
            "The inliers lie at an edge of the cloud and thin out gradually, as in any skewed "
            "cloud, so they do not determine a subspace."
        ]
    if rival and signs_of_fill_value(best, rival):
        return [
            f"The inliers are constant in a column, while {rival.count} other samples lie near a "
            'subspace with noise. If that constant is a code for "missing", drop those rows.'
        ]
    if rival and stands_out(rival):
        # Between a larger plane and a much flatter one, the ranking is a matter of taste.
        is_flatter = best.flatness < min(rival.flatness / 4, 4 * _CLEAR)
        is_larger = rival.count > 0.9 * best.count and rival.flatness > 2 * _CLEAR
        share = 0.6 if is_flatter or is_larger else 0.85
        if merit(rival) > share * merit(best):
            return [
                f"Another subspace stands out about as well: it holds {rival.count} of the "
                f"{len(best.squares)} searched samples, and this one {best.count}. To get it, fit "
                "the outliers of this one."
            ]
    return []
