"""Split the entries into blocks that share no row and no column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.inputs import Entries


class Block(NamedTuple):
    """A submatrix without empty lines, and where it sits in the whole."""

    entries: Entries
    rows: Array
    cols: Array
    positions: Array | slice  # of its entries among all


def split(entries: Entries) -> Iterator[Block]:
    """The connected blocks, the largest first.

    Smaller ones whose entries form no cycle are left out: any rank-one matrix fits those.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    rows, cols, values, (n1, n2) = entries
    starts = np.searchsorted(rows, np.arange(n1 + n2 + 1, dtype=rows.dtype))
    if _all_meet_one_row(cols, starts[: n1 + 1], n2):
        yield Block(entries, np.arange(n1), np.arange(n2), slice(None))
        return
    graph = csr_array((np.ones(len(rows)), cols + n1, starts), (n1 + n2, n1 + n2))
    count, labels = connected_components(graph, directed=False)
    n_lines = np.bincount(labels)
    n_entries = np.bincount(labels[:n1], np.diff(starts[: n1 + 1]), count).astype(int)
    largest = int(n_entries.argmax())
    others = np.setdiff1d(np.flatnonzero(n_entries >= n_lines), largest)

    lines_by_block, line_ends = np.argsort(labels, kind="stable"), np.cumsum(n_lines)
    alone = n_entries[largest] == len(values)
    entries_by_block = np.empty(0, int) if alone else np.argsort(labels[rows], kind="stable")
    entry_ends, new_index = np.cumsum(n_entries), np.empty(n1 + n2, rows.dtype)
    for label in [largest, *others[np.argsort(-n_entries[others], kind="stable")]]:
        lines = lines_by_block[line_ends[label] - n_lines[label] : line_ends[label]]
        own_rows, own_cols = lines[lines < n1], lines[lines >= n1] - n1
        own = entries_by_block[entry_ends[label] - n_entries[label] : entry_ends[label]]
        positions = slice(None) if alone else own
        if len(lines) < n1 + n2:
            new_index[own_rows] = np.arange(len(own_rows))
            new_index[own_cols + n1] = np.arange(len(own_cols))
            places = new_index[rows[positions]], new_index[n1:][cols[positions]]
            entries = Entries(*places, values[positions], (len(own_rows), len(own_cols)))
        yield Block(entries, own_rows, own_cols, positions)


def _all_meet_one_row(cols: Array, starts: Array, n_cols: int) -> bool:
    """Whether no line is empty, and each row shares a column with the longest: then all is one."""
    counts, marked = np.diff(starts), np.zeros(n_cols, bool)
    marked[cols[starts[counts.argmax()] :][: counts.max()]] = True
    if not (counts.all() and np.logical_or.reduceat(marked.take(cols), starts[:-1]).all()):
        return False
    marked[cols] = True
    return bool(marked.all())
