"""Pictures of the force method's rows as they move."""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ssljax import forces
from ssljax.plot.style import (
    COLORS,
    as_numbers,
    axes_for,
    color_of,
    draw_classes,
    draw_dots,
    mark_labels,
    picture,
    plane_of,
)

_ROWS = """X : array-like, shape [N, D]
    The rows, where they started.
y : int array, shape [N]
    The labels given to ``forces.simulate``, with -1 for an unlabelled row.
trajectory : Trajectory
    What ``forces.simulate`` returned."""
_SIMULATION = """>>> import jax
>>> import jax.numpy as jnp
>>> import matplotlib.pyplot as plt
>>> from ssljax import forces, plot
>>> X, y = jnp.array([[0.0], [2.0], [9.0]]), jnp.array([0, -1, 1])
>>> prepared = forces.prepare(jax.random.key(0), X, scale=1.0)
>>> path = forces.simulate(prepared, y, forces.Config(2, precision=0.5), 4)"""


def _paths(X: Any, y: Any, trajectory: Any, ax: Axes) -> tuple[np.ndarray, np.ndarray]:
    """Places [1 + T, N, 2] and labels [1 + T, N] from the start on, with the given ones marked."""
    plane, y = plane_of(X, ax), np.asarray(y)
    places = np.stack(
        [plane.transform(as_numbers(rows)) for rows in [X, *np.asarray(trajectory.positions)]]
    )
    mark_labels(ax, places[0, y >= 0], y[y >= 0])
    return places, np.vstack([y, trajectory.labels])


@picture(forces.SOURCE, rows=_ROWS, simulation=_SIMULATION)
def trajectories(X: Any, y: Any, trajectory: Any, *, ax: Axes | None = None) -> Axes:
    """The paths of ``forces.simulate``, in the colour of each row's last label.

    Parameters
    ----------
    {rows}
    {ax}

    Examples
    --------
    {simulation}
    >>> ax = plot.trajectories(X, y, path)
    >>> plt.close(ax.figure)
    """
    ax = axes_for(ax)
    places, labels = _paths(X, y, trajectory, ax)
    ax.add_collection(
        LineCollection(list(places.swapaxes(0, 1)), colors=color_of(labels[-1]), lw=0.7)
    )
    draw_dots(ax, places[0], color=COLORS[-1], s=5)
    draw_classes(ax, places[-1], labels[-1])
    return ax


@picture(forces.SOURCE, rows=_ROWS, simulation=_SIMULATION)
def animate(
    X: Any, y: Any, trajectory: Any, *, max_frames: int = 100, ax: Axes | None = None
) -> FuncAnimation:
    """``forces.simulate`` in motion, until every row has a label.

    Parameters
    ----------
    {rows}
    max_frames : int, default 100
        Of more steps than this, evenly spaced ones are shown.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        The animation, which ``.save("x.gif")`` writes.

    Examples
    --------
    {simulation}
    >>> figure, ax = plt.subplots()
    >>> html = plot.animate(X, y, path, max_frames=2, ax=ax).to_jshtml()
    >>> ax.get_title()
    'step 4: 3 of 3 labelled'
    >>> plt.close(figure)
    """
    ax = axes_for(ax)
    places, labels = _paths(X, y, trajectory, ax)
    dots = draw_dots(ax, places[0])

    def draw(step: int) -> list:
        dots.set(offsets=places[step], facecolor=color_of(labels[step]))
        ax.set_title(f"step {step}: {np.sum(labels[step] >= 0)} of {labels.shape[1]} labelled")
        return [dots]

    last = min(int(np.sum(labels.min(axis=1) < 0)), len(labels) - 1)  # Then nothing moves.
    frames = np.linspace(0, last, min(max_frames, last + 1)).astype(int)
    figure: Any = ax.figure
    return FuncAnimation(figure, draw, frames, interval=80)
