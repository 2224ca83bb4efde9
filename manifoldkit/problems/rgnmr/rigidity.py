"""Whether the entries hold a fit together, or pieces of it can move against each other."""

import numpy as np

from ..._utils.arrays import Array
from .linearized import solve_linearized
from .pattern import Pattern


def spreads_everywhere(
    pattern: Pattern, usable: Array, known: list[Array], counts: list[Array], needs: tuple[int, int]
) -> bool:
    """A quick sign of one rigid piece: from a typical line, the entries needed lead to all."""
    weights = usable.astype(np.float32)
    for start in (0, 1):  # one seed might be the very line that joins two pieces
        lines = np.flatnonzero(known[start])
        reached: Array = np.zeros(len(known[start]), np.float32)
        reached[lines[np.argsort(counts[start][lines])[len(lines) // 2]]] = 1
        for turn in range(12):
            which = (start + turn + 1) % 2
            reached = pattern.sides[which].multiply(weights, reached) >= (
                needs[which] if turn else 1
            )
            if np.array_equal(reached, known[which]):
                break
            reached = reached.astype(np.float32)
        else:
            return False
    return True


def rigid_part(pattern: Pattern, bases: tuple[Array, Array], usable: Array) -> tuple[Array, Array]:
    """The largest block that stays still under a random motion which keeps every usable entry."""
    rng, (Q_U, Q_V) = np.random.default_rng(0), bases
    A = rng.standard_normal((len(Q_U), Q_V.shape[1])) / np.sqrt(len(Q_U))
    B = rng.standard_normal((len(Q_V), Q_U.shape[1])) / np.sqrt(len(Q_V))
    weights, before = usable.astype(np.float32), np.sqrt(2 * Q_V.shape[1] / len(Q_U) / len(Q_V))
    for _ in range(4):  # take out all of the motion that the entries can see
        seen = pattern.sample(np.hstack([A, Q_U]), np.hstack([Q_V, B])) / before
        visible = solve_linearized(pattern, bases, weights, seen.astype(np.float32), accuracy=1e-3)
        A, B = A - before * visible.A, B - before * visible.B
    left, right = np.hstack([A, Q_U]) / before, np.hstack([Q_V, B])

    def still(lines: Array, others: Array, among: Array) -> Array:
        witnesses = others[rng.choice(np.flatnonzero(among), 15)] if among.any() else others[:1]
        return np.median(np.abs(lines @ witnesses.T), axis=1) < 1e-4

    blocks = []
    for entry in rng.choice(np.flatnonzero(usable), 5):
        rows = np.abs(left @ right[pattern.cols.index[entry]]) < 1e-4
        cols = still(right, left, rows)
        blocks.append((still(left, right, cols), cols))
    return max(blocks, key=lambda block: int(block[0].sum()) * int(block[1].sum()))


def spectral_cut(
    pattern: Pattern, usable: Array, believed: Array, rank: int
) -> tuple[Array, Array] | None:
    """The smaller side of a cut across which a noisy fit rejects most entries, if there is one.

    Under noise a few ties agree by chance, so a piece in the wrong position still counts as rigid.
    The cuts tried are those along the Fiedler vector of the graph of believed entries.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    rows, cols = pattern.sides
    believed = believed & usable
    if pattern.density > 0.7 or min(pattern.shape) < 4 * rank + 4 or not believed.any():
        return None
    weights = believed.astype(np.float32)
    row_degrees, root = rows.sum(weights).clip(1), np.sqrt(cols.sum(weights))
    constant, inverse_root = root / np.linalg.norm(root), 1 / root.clip(1)

    def to_rows(vector: Array) -> Array:
        return rows.multiply(weights, vector * inverse_root) / row_degrees

    def walk(vector: Array) -> Array:  # two steps of a random walk; the shift keeps it regular
        moved = cols.multiply(weights, to_rows(vector)) * inverse_root
        return moved - constant * (constant @ vector) + vector

    start = np.random.default_rng(0).standard_normal(cols.size, np.float32)
    operator = LinearOperator((cols.size, cols.size), walk, dtype=np.float32)
    fiedler = eigsh(operator, 1, which="LA", v0=start, tol=3e-3, ncv=min(12, cols.size))[1][:, 0]
    place = np.argsort(np.argsort(np.append(to_rows(fiedler), fiedler * inverse_root)))
    row_place, col_place = place[: rows.size], place[rows.size :]

    def crossing(chosen: Array) -> Array:
        """For the cut after each place, how many of the chosen entries cross it."""
        ends = row_place[rows.index[chosen]], col_place[cols.index[chosen]]
        opened, closed = (
            np.bincount(f(*ends), minlength=len(place)) for f in (np.minimum, np.maximum)
        )
        return np.cumsum(opened - closed)

    held = crossing(believed)
    share = (held + 1) / (held + crossing(usable & ~believed) + 1)
    for side, places in ((rows, row_place), (cols, col_place)):  # both parts must be pieces
        before = np.cumsum(np.bincount(places, side.sum(weights) > rank, len(place)))
        share[np.minimum(before, before[-1] - before) <= 2 * rank] = 1
    cut = share.argmin()
    if share[cut] > min(0.5, 0.6 * believed.sum() / usable.sum()):
        return None
    first = row_place <= cut, col_place <= cut
    return (
        first if 2 * rows.sum(weights)[first[0]].sum() < weights.sum() else (~first[0], ~first[1])
    )
