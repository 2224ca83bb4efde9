"""Which terms of a cost depend on which blocks of unknowns, found by moving blocks and looking.

Blocks that share no term can be moved together (Curtis, Powell and Reid, 1974). So the blocks are
halved again and again, and each round costs a few evaluations (Griewank and Mitev, 2002).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from ..._utils.arrays import Array


class Colouring(NamedTuple):
    """Blocks of one colour share no term. `owner[c, t]` is the one in term t, or −1."""

    colours: Array
    owner: Array


def find_pattern(
    changed_by: Callable[[Array], Array], n_blocks: int, n_terms: int, most_colours: int
) -> Colouring | None:
    """The pattern, or `None` if it needs more than `most_colours`.

    `changed_by(mask)` moves the blocks of the mask, and says of each term whether it changed.
    """
    pattern, blocks = Colouring(np.zeros(1, int), np.zeros((1, n_terms), int)), np.arange(n_blocks)
    for shift in reversed(range((n_blocks - 1).bit_length())):
        half = blocks >> shift
        colour_of_block, terms, halves = pattern.colours[half >> 1], [], []
        for colour, owner in enumerate(pattern.owner):
            for side in (0, 1):
                moved = (colour_of_block == colour) & (half & 1 == side)
                terms.append(np.flatnonzero(changed_by(moved) & (owner >= 0)))
                halves.append(2 * owner[terms[-1]] + side)
        found = _colour(np.concatenate(terms), np.concatenate(halves), n_terms, half[-1] + 1)
        if len(found.owner) > most_colours:
            return None
        pattern = found
    return pattern


def _colour(terms: Array, groups: Array, n_terms: int, n_groups: int) -> Colouring:
    """Give each group the first colour that none of its neighbours has."""
    terms, groups = terms[groups < n_groups], groups[groups < n_groups]
    depends = scipy.sparse.csr_array((np.ones(len(terms)), (terms, groups)), (n_terms, n_groups))
    neighbours = (depends.T @ depends).tocsr()
    colours = np.full(n_groups, -1)
    for group, others in enumerate(np.split(neighbours.indices, neighbours.indptr[1:-1])):
        taken = set(colours[others].tolist())
        colours[group] = next(c for c in range(len(taken) + 1) if c not in taken)
    owner = np.full((colours.max() + 1, n_terms), -1)
    owner[colours[groups], terms] = groups
    return Colouring(colours, owner)
