"""The estimator of Laplacian regularised least squares."""

from typing import Any

from ssljax.baselines import laprls
from ssljax.estimators import layouts
from ssljax.estimators.declaration import DECLARED, classifier
from ssljax.estimators.graphs import GraphClassifier
from ssljax.estimators.sizes import Sizes


@classifier("laprls", laprls)
class LapRLSClassifier(GraphClassifier):
    """Laplacian regularised least squares: kernel ridge regression, smooth along a graph.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ssljax import LapRLSClassifier
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low", None, None, None, None, "high"]
    >>> LapRLSClassifier().fit(X, y).predict([[2.5], [6.5]]).tolist()
    ['low', 'high']
    """

    _squeezes_tails = True

    ridge: float = DECLARED
    smoothness: float = DECLARED
    power: int = DECLARED
    kernel_width: float = DECLARED
    n_landmarks: int | None = DECLARED

    _layout = staticmethod(layouts.kernel)

    def _from_data(self, sizes: Sizes) -> dict[str, Any]:
        usual = laprls.default_landmarks(sizes.n_rows)
        rank = sizes.fitting("n_landmarks", self.n_landmarks, default=usual, most=sizes.n_rows)
        return super()._from_data(sizes) | {"n_landmarks": rank}
