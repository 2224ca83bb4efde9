"""A start from subspaces through random rows, as in RANSAC but with no threshold."""

import numpy as np

from ..._utils.arrays import Array
from ...solver.budget import Budget
from ..robust import random_subsets, subsets_needed
from .representation import Representation
from .score import Guess, Rows

_MAX_SUBSETS, _FINALISTS = 8000, 6


def from_minimal_samples(
    rows: Rows,
    form: Representation,
    to_beat: float,
    thickest: float,
    budget: Budget,
    rng: np.random.Generator,
) -> Guess:
    """The best span of a few random rows. Unlike DPCP, it is not misled by one-sided outliers.

    A slab's score is at most its count. So the drawing ends once it would hardly have missed a
    slab with as many rows as the best score so far, or as `to_beat`.
    """
    n, drawn = len(rows.Z), 0
    best, order = Guess(-np.inf, np.ones(n, dtype=bool)), rng.permutation(n)
    most, sample = _MAX_SUBSETS if form.dim <= 4 else _MAX_SUBSETS // 8, rows.take(order[:600])
    # Thick slabs, such as the outline of a flat scene, would crowd out the thin ones in them.
    widest = thickest**2 * form.codim / form.width
    while True:
        needed = min(subsets_needed(max(best.score, to_beat, 1) / n, form.dim, 0.05), most)
        if drawn >= needed or (drawn and budget.spent()):
            return best
        count = int(min(max(needed - drawn + 1, 32), max(2 * drawn, 160), 512))
        subsets = random_subsets(n, rng.random((count, form.dim)))
        frames = _frames_through(rows.Z.take(subsets.T, axis=0).mT, form, rng)
        # Each span is first scored on a few rows only; on more, when the slab proves faint.
        few = rows.take(order[:160]) if drawn < 400 else sample
        scores, _ = few.slabs(frames.astype(np.float32), form, widest)
        top, drawn = scores.argsort()[-_FINALISTS:], drawn + count
        if (scores.max() + form.dim) / len(few.Z) > 0.6 * max(best.score, to_beat) / n:
            frames = _refit(sample.Z, sample.slabs(frames[top], form, widest)[1], form)
            best = max(best, rows.best(frames, form, widest), key=lambda guess: guess.score)


def _frames_through(rows: Array, form: Representation, rng: np.random.Generator) -> Array:
    """From d × D × count rows to count frames of their spans, by Gram–Schmidt on all at once."""
    fillers = rng.standard_normal((form.codim * form.by_normals, *rows.shape[1:]))
    rows = np.concatenate([rows, fillers])
    for k, row in enumerate(rows):
        if k:
            row -= np.einsum("kn,kdn->dn", np.einsum("kdn,dn->kn", rows[:k], row), rows[:k])
            row /= np.sqrt(np.einsum("dn,dn->n", row, row) + 1e-100)
    return rows[-form.shape[1] :].transpose(2, 0, 1)


def _refit(Z: Array, inliers: Array, form: Representation) -> Array:
    """Least squares on each set of `inliers`: a span of noisy rows is only roughly right."""
    columns = np.ascontiguousarray(Z.T)  # long runs are quick
    axes = np.linalg.eigh((columns * inliers[:, None].astype(float)) @ Z)[1].mT
    return axes[:, : form.codim] if form.by_normals else axes[:, form.codim :]
