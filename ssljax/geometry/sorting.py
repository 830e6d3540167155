"""A quick stable sort of small integers, and the groups that it makes."""

from jax import Array

from ssljax.arrays import on_host, xp
from ssljax.contract import pytree


@pytree
class Groups:
    """Group g holds the items ``order[start[g]:start[g + 1]]``."""

    order: Array
    start: Array

    def members(self, group: int) -> Array:
        """On the host: the items of one group."""
        return self.order[self.start[group] : self.start[group + 1]]


def argsort_below(keys: Array, bound: int) -> Array:
    """``jnp.argsort`` of integers from 0 to ``bound`` - 1, as int32.

    A CPU sorts plain words five times quicker than (key, place) pairs. So each pass packs some
    of the key's bits above the place, lowest bits first, as in a radix sort.
    """
    if on_host():
        return xp.counting_sort(keys, bound)
    place_bits = len(keys).bit_length()
    if place_bits > 26:
        return xp.argsort(keys).astype(xp.int32)
    place, keys = xp.arange(len(keys), dtype=xp.uint32), keys.astype(xp.uint32)
    order = place
    for shift in range(0, (bound - 1).bit_length(), 32 - place_bits):
        words = xp.sort((keys[order] >> shift) << place_bits | place, stable=False)
        order = order[words & ((1 << place_bits) - 1)]
    return order.astype(xp.int32)


def group_by(keys: Array, n_groups: int) -> Groups:
    """The places of each of the ``keys`` from 0 to ``n_groups`` - 1."""
    order = argsort_below(keys, n_groups)
    return Groups(order, xp.searchsorted(xp.gather(keys, order), xp.arange(n_groups + 1)))
