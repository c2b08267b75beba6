"""Tree edit distance: ordered trees and unit costs, by Zhang and Shasha's algorithm (1989).

Three things make it quick on dependency trees. A leaf's distance to any subtree has a closed form, and most
key roots are leaves. Each pair is solved from the left or from the right, whichever is less work. And the
many small tables are filled side by side, in long loops without a branch.

The tables hold not costs but savings over deleting one forest and inserting the other: 2 for each pair of
nodes that are mapped with equal labels, and 1 for each relabelled pair. Skipping a node then adds nothing.
"""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import loky
import numba
import numpy as np

from truegain.lingmetrics.parsing.terms import Floats, Integers, compiled, offsets_of

Tree = tuple[Hashable, Sequence["Tree"]]
"""A label and the children, from left to right."""

_LABEL, _SIZE, _KEY_ROOT = range(3)
# A table's column: its node, the column before that node's subtree, and the node's label if it lies on the
# key root's leftmost path (else -1).
_NODE, _BEFORE, _PATH_LABEL = range(3)
_VIRTUAL_ROOT = 0
_PAIRS_PER_TASK = 1000


class Forest:
    """Many trees, from each token's label and head. A text without exactly one root gets a virtual one.

    `nodes[0]` holds them in postorder and `nodes[1]` their mirror images. `work[side, tree]` is the sum of
    the sizes of the subtrees that the algorithm must fill a table for.
    """

    def __init__(self, labels: Integers, heads: Integers, offsets: Integers) -> None:
        self.nodes, self.offsets, self.work = _build(labels + 1, heads, offsets)
        self.sizes = np.diff(self.offsets)

    def traversals(self, trees: Integers, side: int) -> list[str]:
        """The labels of each tree in postorder, or of its mirror image, as one character each."""
        text = self.nodes[side, :, _LABEL].astype("<u4").tobytes().decode("utf-32-le")
        starts, ends = self.offsets[trees].tolist(), self.offsets[trees + 1].tolist()
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]

    def distances(self, first: Integers, second: Integers) -> Integers:
        """The edit distance of each tree in `first` to its counterpart in `second`. Many use all cores."""
        solve: partial[Integers] = partial(_distances, self.nodes, self.offsets, self.work)
        if (tasks := 1 + len(first) // _PAIRS_PER_TASK) == 1:
            return solve(first, second)
        with ThreadPoolExecutor(loky.cpu_count()) as threads:
            parts = threads.map(solve, np.array_split(first, tasks), np.array_split(second, tasks))
            return np.concatenate(list(parts))


def tree_edit_distance(first: Tree, second: Tree) -> int:
    """The fewest insertions, deletions and relabellings of nodes that turn one tree into the other.

    Args:
        first, second: Ordered trees, each written as `(label, [children])`.
    """
    numbers: dict[Hashable, int] = {}
    labels, heads, sizes = [], [], []
    for tree in (first, second):
        queue = [(tree, 0)]
        for position, ((label, children), head) in enumerate(queue):
            labels.append(numbers.setdefault(label, len(numbers)))
            heads.append(head)
            queue += [(child, position) for child in children]
        sizes.append(len(queue))
    forest = Forest(np.array(labels, np.int32), np.array(heads, np.int32), offsets_of(np.array(sizes)))
    return int(forest.distances(np.array([0]), np.array([1]))[0])


@compiled
def _build(labels: Integers, heads: Integers, offsets: Integers) -> tuple[Integers, Integers, Integers]:
    trees = len(offsets) - 1
    nodes = np.empty((2, len(labels) + trees, 3), np.int32)
    starts = np.zeros(trees + 1, np.int64)
    work = np.zeros((2, trees), np.int64)
    for tree in range(trees):
        first, last = offsets[tree], offsets[tree + 1]
        starts[tree + 1] = starts[tree] + _add_tree(
            labels[first:last], heads[first:last], nodes, starts[tree]
        )
        for side in range(2):
            for node in range(starts[tree], starts[tree + 1]):
                if nodes[side, node, _KEY_ROOT] and nodes[side, node, _SIZE] > 1:
                    work[side, tree] += nodes[side, node, _SIZE]
    return nodes[:, : starts[trees]].copy(), starts, work


@compiled
def _add_tree(labels: Integers, heads: Integers, nodes: Integers, start: int) -> int:
    """Write one tree and its mirror image from `start` on, and return its size."""
    top = len(heads)
    parent, size, left, below = np.zeros((4, top + 1), np.int32)
    roots = 0
    for token in range(top):
        parent[token] = top if heads[token] == token else heads[token]
        roots += heads[token] == token
    size[top] = top + 1
    for token in range(top):
        node = token
        while node != top:
            size[node] += 1
            node = parent[node]
    # `left` counts the nodes in a token's left siblings.
    for token in range(top):
        left[token] = below[parent[token]]
        below[parent[token]] += size[token]
    count = top + (roots != 1)
    for token in range(count):
        node, before, after = token, 0, 0
        while node != top:
            before += left[node]
            after += below[parent[node]] - left[node] - size[node]
            node = parent[node]
        is_root = size[token] == count
        has_right = left[token] + size[token] < below[parent[token]]
        for side, skipped, has_sibling in ((0, before, left[token] > 0), (1, after, has_right)):
            place = start + skipped + size[token] - 1
            nodes[side, place, _LABEL] = labels[token] if token < top else _VIRTUAL_ROOT
            nodes[side, place, _SIZE] = size[token]
            nodes[side, place, _KEY_ROOT] = is_root or has_sibling
    return count


# The tables hold whole numbers as floats: the maximum of two integers compiles to an unpredictable branch.
@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _distances(
    nodes: Integers, offsets: Integers, work: Integers, first: Integers, second: Integers
) -> Integers:
    sides = np.empty(len(first), np.int8)
    largest = widest = 0
    for pair in range(len(first)):
        s, t = first[pair], second[pair]
        sides[pair] = work[1, s] * work[1, t] < work[0, s] * work[0, t]
        largest = max(largest, offsets[s + 1] - offsets[s], offsets[t + 1] - offsets[t])
        widest = max(widest, work[sides[pair], t])
    # The last two columns belong to no node: one stays zero, and one takes writes that are never read.
    subtrees = np.zeros((largest, largest + 2))
    forests = np.empty((largest + 1, widest + largest))
    columns = np.empty((widest + largest, 3), np.int32)
    found = np.empty(len(first), np.int32)
    for pair in range(len(first)):
        s, t, side = first[pair], second[pair], sides[pair]
        a, b = nodes[side, offsets[s] : offsets[s + 1]], nodes[side, offsets[t] : offsets[t + 1]]
        _leaves(a, b, subtrees)
        _leaves(b, a, subtrees.T)
        width = _lay_out(b, largest, columns, forests[0])
        for i in range(len(a)):
            if a[i, _KEY_ROOT] and a[i, _SIZE] > 1:
                _fill(a, i, columns, width, subtrees, forests)
        found[pair] = len(a) + len(b) - subtrees[len(a) - 1, len(b) - 1]
    return found


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _leaves(a: Integers, b: Integers, subtrees: Floats) -> None:
    """A leaf is mapped to one node of a subtree: to one with its label, if there is any."""
    for i in range(len(a)):
        if a[i, _KEY_ROOT] and a[i, _SIZE] == 1:
            label, latest = a[i, _LABEL], -1
            for j in range(len(b)):
                latest = j if b[j, _LABEL] == label else latest
                subtrees[i, j] = 1 + (j - latest < b[j, _SIZE])


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _lay_out(b: Integers, largest: int, columns: Integers, top_row: Floats) -> int:
    """Set the tables of all of `b`'s key roots side by side, and return their width.

    Each table's values are shifted above those of the one before, so no maximum reaches across the border.
    """
    start = shift = 0
    for j in range(len(b)):
        size = b[j, _SIZE]
        if b[j, _KEY_ROOT] and size > 1:
            shift += 2 * largest
            for y in range(size + 1):
                v, column = j - size + y, start + y
                before = y - b[v, _SIZE] if y else 0
                columns[column, _NODE] = v if y else largest
                columns[column, _BEFORE] = start + before
                columns[column, _PATH_LABEL] = b[v, _LABEL] if y and not before else -1
                top_row[column] = shift
            start += size + 1
    return start


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _fill(a: Integers, i: int, columns: Integers, width: int, subtrees: Floats, forests: Floats) -> None:
    """Fill all tables of one key root, row by row. Unsigned indices spare a check for negative ones."""
    index = numba.uint64
    unread = subtrees.shape[1] - 1
    for x in range(a[i, _SIZE]):
        u = index(i + 1 - a[i, _SIZE] + x)
        above, row, earlier, label = index(x), index(x + 1), index(x + 1 - a[u, _SIZE]), a[u, _LABEL]
        best = diagonal = 0.0
        if earlier:
            for y in range(index(width)):
                matched = forests[earlier, index(columns[y, _BEFORE])] + subtrees[u, index(columns[y, _NODE])]
                forests[row, y] = best = max(best, max(forests[above, y], matched))
            continue
        for y in range(index(width)):
            v, other = columns[y, _NODE], columns[y, _PATH_LABEL]
            matched = forests[0, index(columns[y, _BEFORE])] + subtrees[u, index(v)]
            relabelled = diagonal + (1 + (label == other))
            diagonal = forests[above, y]
            forests[row, y] = best = max(best, max(diagonal, matched if other < 0 else relabelled))
            subtrees[u, index(unread if other < 0 else v)] = best - forests[0, y]
