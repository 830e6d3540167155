"""The experts that learn from the labelled rows alone, each through a kernel."""

from jax import Array
from jax.typing import ArrayLike

from ssljax.arrays import on_host, xp
from ssljax.auto import diffusion
from ssljax.auto.experts import GRAPHS, KERNELS, Expert, Landmarks, Placed, kernel, view
from ssljax.auto.relevance import Scatter, relevance, relevance_without, scatter, weighted_kernel
from ssljax.contract import gather_labelled, one_hot, pytree
from ssljax.geometry.distances import matmul
from ssljax.geometry.graph import Links

_COMMITTEE = 4096  # The most labels in one solve, whose time is cubic in them.

# Kernel ridge regressions: the basis, the ridge, and what it assumes of the unlabelled rows.
_RIDGES = (
    *(("gaussian", ridge, "none") for ridge in (0.02, 0.5)),
    ("linear", 0.2, "none"),
    *(("exponential", ridge, "none") for ridge in (0.02, 0.5)),
    ("robust", 0.2, "none"),
    ("angular", 0.2, "none"),
    *(("denoised gaussian", ridge, "cluster") for ridge in (0.2, 2)),
    ("clusters", 0.2, "cluster"),
)
_BASES = tuple(dict.fromkeys(basis for basis, _, _ in _RIDGES))
_RELEVANT_RIDGES = (0.15, 1.0)
_GRAPH_RIDGE = 0.02


@pytree
class Labelled:
    """L slots for labelled rows: their ``numbers``, ``rows``, and one-hot ``labels`` [L, G].

    A spare slot repeats the first row, with a label of zeros.
    """

    numbers: Array
    rows: Placed
    labels: Array
    scatter: Scatter

    @property
    def landmarks(self) -> Landmarks:
        """What the kernels compare a row with."""
        return Landmarks(self.rows.embedded, relevance(self.scatter))

    @property
    def shares(self) -> Array:
        """[G], each class's share of the labels, with one more label each."""
        counts = xp.sum(self.labels, axis=0) + 1
        return counts / xp.sum(counts)


def deal(placed: Placed, y: Array, n_classes: int, most: int | None) -> tuple[Labelled, Array]:
    """The labelled rows, dealt out to as few committees as hold them: nearly always one.

    Also returns whether there were more than ``most``, so that some were lost.
    """
    rows, used, overflow = gather_labelled(y, most)
    if len(rows) > _COMMITTEE:
        rows = rows[xp.argsort(xp.where(used, y[rows], xp.inf))]  # Each gets its part of a class.
        count = xp.sum(used)
        needed = -(-count // _COMMITTEE)
        n_committees, size = -(-len(rows) // _COMMITTEE), _COMMITTEE
        if on_host() and count:  # There the count is known, so no slot need be spare.
            n_committees, size = int(needed), int(-(-count // needed))
        committee = xp.arange(n_committees)[:, None]
        slot = committee + needed * xp.arange(size)
        rows = xp.take(rows, slot.ravel(), mode="clip")
        used = ((committee < needed) & (slot < count)).ravel()
    rows = xp.where(used, rows, rows[0])
    labels = one_hot(xp.where(used, y[rows], -1), n_classes)
    taken = placed.take(rows)
    return Labelled(rows, taken, labels, scatter(taken.embedded.robust, labels)), overflow


def ridge(
    gram: Array, penalty: ArrayLike, targets: Array, used: Array, unseen: Array | None = None
) -> tuple[Array, Array]:
    """Kernel ridge regression, and what it predicts for each row when trained on the others.

    With ``B = (K + penalty I)^-1``, the coefficients are ``B Y``. Leaving out row n takes
    ``B[:, n] (B Y)_n / B_nn`` from them, and so predicts ``Y_n - (B Y)_n / B_nn``.

    Parameters
    ----------
    gram
        [L, L], the kernel K among the labelled rows.
    penalty
        The ridge.
    targets
        [L, G], Y, with zeros in spare slots.
    used
        [L], False for spare slots.
    unseen
        [L, L], for a kernel that the labels shaped: in row n, the kernel without label n.

    Returns the coefficients and the leave-one-out predictions, both [L, G].
    """
    identity = xp.eye(len(gram), dtype=gram.dtype)
    # The ridge grows with a row's length, lest an outlier's rounding error outweigh it.
    diagonal = penalty + 1e-4 * xp.diag(gram)
    factor = xp.linalg.cholesky(xp.where(used & used[:, None], gram, 0) + diagonal * identity)
    root = xp.solve_triangular(factor, identity, lower=True)
    coefficients = matmul(root.T, matmul(root, targets))
    misses = coefficients / xp.sum(root * root, axis=0)[:, None]
    if unseen is None:
        held_out = targets - misses
    else:
        own = xp.sum(matmul(unseen, root.T) * root.T, axis=1, keepdims=True)
        held_out = matmul(unseen, coefficients) - own * misses
    # A kernel that vanishes leaves only rounding error, which follows the targets.
    return coefficients, xp.where(xp.max(xp.abs(held_out)) > 1e-5, held_out, 0)


def _in_views(landmarks: Landmarks, targets: Array, used: Array) -> tuple[Array, Array]:
    """The coefficients and leave-one-out predictions of the ``_RIDGES``, both [E, size, G]."""
    seen = landmarks.embedded
    grams = [
        kernel(b, landmarks, seen) if b in KERNELS else matmul(view(b, seen), view(b, seen).T)
        for b in _BASES
    ]
    stacked, which = xp.stack(grams), xp.array([_BASES.index(basis) for basis, _, _ in _RIDGES])
    penalties = xp.array([penalty for _, penalty, _ in _RIDGES], xp.float32)
    return xp.map(lambda one: ridge(stacked[one[0]], one[1], targets, used), (which, penalties))


def _on_relevant(
    landmarks: Landmarks, found: Scatter, labels: Array, targets: Array, used: Array
) -> tuple[Array, Array]:
    """The same of the ``_RELEVANT_RIDGES``."""
    gram, points = kernel("relevant", landmarks, landmarks.embedded), landmarks.embedded.robust
    unseen = weighted_kernel(relevance_without(found, points, labels), points, points)
    penalties = xp.array(_RELEVANT_RIDGES, xp.float32)
    return xp.map(lambda penalty: ridge(gram, penalty, targets, used, unseen), penalties)


def _on_graph(
    graph: diffusion.Diffusion, rows: Links, targets: Array, used: Array
) -> tuple[Array, Array]:
    """Three experts' scores at the nodes [3, M, G], and leave-one-out ones [3, size, G]."""
    found = diffusion.spread(graph, rows)
    grams = diffusion.gram(graph, rows, found)
    coefficients, held_out = xp.map(lambda one: ridge(one, _GRAPH_RIDGE, targets, used), grams[:2])
    # Poisson learning needs no solve: its coefficients are the targets.
    others = matmul(grams[2], targets) - xp.diag(grams[2])[:, None] * targets
    scores = diffusion.expand(graph, found, xp.concatenate([coefficients, targets[None]]))
    return scores, xp.concatenate([held_out, others[None]])


def first_round(graphs: diffusion.Diffusion, labelled: Labelled) -> list[Expert]:
    """Train on the labels. With several committees, an expert is the mean of theirs."""
    labels, counts = labelled.labels, xp.sum(labelled.labels, axis=0)
    used = xp.any(labels > 0, axis=1)
    targets = xp.where(used[:, None], labels - labelled.shares, 0)
    slots = xp.arange(len(labels)).reshape(-(-len(labels) // _COMMITTEE), -1)
    share = 1 / xp.sum(used[slots[:, 0]], dtype=xp.float32)
    column_weights = relevance(labelled.scatter)

    def committee(total: Array, own: Array) -> tuple[Array, tuple[Array, Array]]:
        rows, wanted, in_use = labelled.rows.take(own), targets[own], used[own]
        landmarks = Landmarks(rows.embedded, column_weights)
        fixed = _in_views(landmarks, wanted, in_use)
        shaped = _on_relevant(landmarks, labelled.scatter, labels[own], wanted, in_use)
        coefficients, held_out = (xp.concatenate(x) for x in zip(fixed, shaped, strict=True))
        scores, hidden = xp.map(
            lambda p: _on_graph(p[0], p[1], wanted, in_use), (graphs, rows.links)
        )
        return total + share * scores, (share * coefficients, xp.concatenate([held_out, *hidden]))

    nothing = xp.zeros((2, len(diffusion.KERNELS), graphs.gaps.shape[1], len(counts)), xp.float32)
    at_nodes, found = xp.scan(committee, nothing, slots)
    coefficients, held_out = (xp.concatenate(x, axis=1).swapaxes(1, 2) for x in found)
    # Hiding a class's only label removes the class, which tells nothing about an expert.
    held_out = held_out * xp.sum(labels * (counts > 1), axis=1)

    described, ridges = [], (*_RIDGES, *(("relevant", r, "none") for r in _RELEVANT_RIDGES))
    for (basis, penalty, assumption), own in zip(ridges, coefficients, strict=True):
        weights = own if basis in KERNELS else matmul(own, view(basis, labelled.rows.embedded))
        described.append((weights, f"{basis} {penalty}", basis, assumption))
    for basis, three in zip(GRAPHS, at_nodes, strict=True):
        for name, scores in zip(diffusion.KERNELS, three, strict=True):
            described.append((scores.T, f"{basis}, {name}", basis, "manifold"))
    offset = xp.zeros_like(counts)
    return [
        Expert(weights, offset, hidden, name=name, basis=basis, assumption=assumption)
        for (weights, name, basis, assumption), hidden in zip(described, held_out, strict=True)
    ]
