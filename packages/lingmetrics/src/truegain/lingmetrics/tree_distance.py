"""Tree edit distance: ordered trees and unit costs, by Zhang and Shasha's algorithm (1989).

Two things make it quick on dependency trees. A leaf's distance to any subtree has a closed form, and most
key roots are leaves. And each pair is solved from the left or from the right, whichever is less work.
"""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import loky
import numba
import numpy as np

from truegain.lingmetrics.terms import Integers, offsets_of

Tree = tuple[Hashable, Sequence["Tree"]]
"""A label and the children, from left to right."""

_LABEL, _SIZE, _KEY_ROOT = range(3)
_VIRTUAL_ROOT = 0
_PAIRS_PER_TASK = 1000


@dataclass(frozen=True)
class Forest:
    """Many trees. `nodes[0]` holds them in postorder and `nodes[1]` their mirror images.

    `work[side, tree]` is the sum of the sizes of the subtrees that the algorithm must fill a table for.
    """

    nodes: Integers
    offsets: Integers
    work: Integers

    @classmethod
    def of(cls, labels: Integers, heads: Integers, offsets: Integers) -> "Forest":
        """From each token's label and head. A text without exactly one root gets a virtual one."""
        return cls(*_build(labels.astype(np.int32) + 1, heads.astype(np.int32), offsets))

    @cached_property
    def sizes(self) -> Integers:
        return np.diff(self.offsets)

    def traversals(self, trees: Integers, side: int) -> list[str]:
        """The labels of each tree in postorder, or of its mirror image, as one character each."""
        text = self.nodes[side, :, _LABEL].astype("<u4").tobytes().decode("utf-32-le")
        starts, ends = self.offsets[trees].tolist(), self.offsets[trees + 1].tolist()
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]

    def distances(self, first: Integers, second: Integers) -> Integers:
        """The edit distance of each tree in `first` to its counterpart in `second`, on one core."""
        found: Integers = _distances(self.nodes, self.offsets, self.work, first, second)
        return found

    def distances_in_parallel(self, first: Integers, second: Integers) -> Integers:
        tasks = 1 + len(first) // _PAIRS_PER_TASK
        with ThreadPoolExecutor(loky.cpu_count()) as threads:
            parts = threads.map(self.distances, np.array_split(first, tasks), np.array_split(second, tasks))
            return np.concatenate(list(parts))


def tree_edit_distance(first: Tree, second: Tree) -> int:
    """The fewest insertions, deletions and relabellings of nodes that turn one tree into the other."""
    numbers: dict[Hashable, int] = {}
    labels, heads, sizes = [], [], []
    for tree in (first, second):
        queue = [(tree, 0)]
        for position, ((label, children), head) in enumerate(queue):
            labels.append(numbers.setdefault(label, len(numbers)))
            heads.append(head)
            queue += [(child, position) for child in children]
        sizes.append(len(queue))
    forest = Forest.of(np.array(labels), np.array(heads), offsets_of(np.array(sizes)))
    return int(forest.distances(np.array([0]), np.array([1]))[0])


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _build(labels: Integers, heads: Integers, offsets: Integers) -> tuple[Integers, Integers, Integers]:
    trees = len(offsets) - 1
    nodes = np.empty((2, len(labels) + trees, 3), np.int32)
    starts = np.zeros(trees + 1, np.int64)
    work = np.zeros((2, trees), np.int64)
    for tree in range(trees):
        first, last = offsets[tree], offsets[tree + 1]
        starts[tree + 1] = starts[tree] + _plant(labels[first:last], heads[first:last], nodes, starts[tree])
        for side in range(2):
            for node in range(starts[tree], starts[tree + 1]):
                if nodes[side, node, _KEY_ROOT] and nodes[side, node, _SIZE] > 1:
                    work[side, tree] += nodes[side, node, _SIZE]
    return nodes[:, : starts[trees]].copy(), starts, work


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _plant(labels: Integers, heads: Integers, nodes: Integers, start: int) -> int:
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


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _distances(
    nodes: Integers, offsets: Integers, work: Integers, first: Integers, second: Integers
) -> Integers:
    largest = 0
    for trees in (first, second):
        for tree in trees:
            largest = max(largest, offsets[tree + 1] - offsets[tree])
    subtrees = np.empty((largest, largest), np.int32)
    forests = np.empty((largest + 1, largest + 1), np.int32)
    found = np.empty(len(first), np.int32)
    for pair in range(len(first)):
        s, t = first[pair], second[pair]
        side = int(work[1, s] * work[1, t] < work[0, s] * work[0, t])
        a, b = nodes[side, offsets[s] : offsets[s + 1]], nodes[side, offsets[t] : offsets[t + 1]]
        _leaves(a, b, subtrees)
        _leaves(b, a, subtrees.T)
        for i in range(len(a)):
            if a[i, _KEY_ROOT] and a[i, _SIZE] > 1:
                for j in range(len(b)):
                    if b[j, _KEY_ROOT] and b[j, _SIZE] > 1:
                        _key_roots(a, b, i, j, subtrees, forests)
        found[pair] = subtrees[len(a) - 1, len(b) - 1]
    return found


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _leaves(a: Integers, b: Integers, subtrees: Integers) -> None:
    """A leaf becomes a subtree by inserting all its other nodes, and one relabelling if none matches."""
    for i in range(len(a)):
        if a[i, _KEY_ROOT] and a[i, _SIZE] == 1:
            label, latest = a[i, _LABEL], -1
            for j in range(len(b)):
                latest = j if b[j, _LABEL] == label else latest
                subtrees[i, j] = b[j, _SIZE] - (j - latest < b[j, _SIZE])


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _key_roots(a: Integers, b: Integers, i: int, j: int, subtrees: Integers, forests: Integers) -> None:
    """Fill the table of two key roots. Unsigned indices spare numba its check for negative ones."""
    index = numba.uint64
    rows, columns = a[i, _SIZE], b[j, _SIZE]
    for y in range(columns + 1):
        forests[0, y] = y
    for x in range(rows):
        u = index(i + 1 - rows + x)
        before_u = index(x + 1 - a[u, _SIZE])
        forests[index(x + 1), 0] = best = x + 1
        for y in range(columns):
            v = index(j + 1 - columns + y)
            before_v = index(y + 1 - b[v, _SIZE])
            best = min(best, forests[index(x), index(y + 1)]) + 1
            if before_u == 0 and before_v == 0:
                best = min(best, forests[index(x), index(y)] + (a[u, _LABEL] != b[v, _LABEL]))
                subtrees[u, v] = best
            else:
                best = min(best, forests[before_u, before_v] + subtrees[u, v])
            forests[index(x + 1), index(y + 1)] = best
