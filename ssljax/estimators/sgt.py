"""The estimator of the spectral graph transducer."""

from typing import Any

from ssljax.baselines import sgt
from ssljax.estimators.declaration import DECLARED, classifier
from ssljax.estimators.graphs import GraphClassifier
from ssljax.estimators.sizes import Sizes


@classifier("sgt", sgt)
class SGTClassifier(GraphClassifier):
    """The spectral graph transducer: a balanced cut that respects the labels.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ssljax import SGTClassifier
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low", None, None, None, None, "high"]
    >>> SGTClassifier().fit(X, y).predict([[3], [6]]).tolist()
    ['low', 'high']
    """

    c: float | None = DECLARED
    n_eigenvectors: int | None = DECLARED
    class_shares: Any = DECLARED
    max_iter: int = DECLARED

    _counted = staticmethod(sgt.unit_edges)

    def _from_data(self, sizes: Sizes) -> dict[str, Any]:
        usual, most = sgt.N_EIGENVECTORS, sizes.n_rows - 1
        if sizes.is_coarse:  # Further eigenvectors of few distinct rows would single out rare ones.
            usual = min(usual, max(2 * sizes.n_classes, sizes.n_rows // 20))
        d = sizes.fitting("n_eigenvectors", self.n_eigenvectors, default=usual, most=most)
        return super()._from_data(sizes) | {"n_eigenvectors": d}
