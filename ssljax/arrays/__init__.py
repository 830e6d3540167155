"""One source for each equation, which runs inside a JAX program or at once on the host.

A compiled program serves one set of shapes, and costs seconds. So the methods write ``xp`` where
they would write ``jax.numpy``. Called as pure functions, ``xp`` is JAX. Called by an estimator,
it is NumPy, and only the ``stage``s are compiled: the loops in which a fit spends its time. Each
is padded to a ``rung`` of a short ladder, so that tables of similar size share its program.
"""

from ssljax.arrays.backend import on_accelerator as on_accelerator
from ssljax.arrays.ladder import cut_to as cut_to
from ssljax.arrays.ladder import pad_to as pad_to
from ssljax.arrays.ladder import rung as rung
from ssljax.arrays.ladder import width_rung as width_rung
from ssljax.arrays.loops import repeat as repeat
from ssljax.arrays.loops import repeat_while as repeat_while
from ssljax.arrays.modes import jit as jit
from ssljax.arrays.modes import on_host as on_host
from ssljax.arrays.modes import stage as stage
from ssljax.arrays.modes import xp as xp
