"""What the boosters' estimators share: the base learner's settings, and the saved layout."""

from typing import Any

from ssljax.baselines.parts.boosting import USUAL_LANDMARKS, Ensemble, default_neighbors
from ssljax.estimators import layouts
from ssljax.estimators.base import SemiSupervisedClassifier
from ssljax.estimators.declaration import DECLARED, shared
from ssljax.estimators.sizes import Sizes
from ssljax.geometry.transduction import PointCloud


@shared
class BoostingClassifier(SemiSupervisedClassifier):
    """Base of the estimators whose model is a weighted vote."""

    _squeezes_tails = True

    max_rounds: int = DECLARED
    sample: float = DECLARED
    n_neighbors: int | None = DECLARED
    ridge: float = DECLARED
    kernel_width: float = DECLARED
    n_landmarks: int | None = DECLARED

    @staticmethod
    def _layout(structure: layouts.Structure) -> Ensemble:
        return layouts.model(
            Ensemble,
            rows=layouts.named(PointCloud, frame=layouts.frame(structure), points="points"),
            coefficients="coefficients",
            say="say",
            smoothing=structure["smoothing"],
        )

    def _from_data(self, sizes: Sizes) -> dict[str, Any]:
        most, usual = sizes.n_rows, default_neighbors(sizes.n_rows)
        k = sizes.fitting("n_neighbors", self.n_neighbors, default=usual, most=most - 1)
        rank = sizes.fitting("n_landmarks", self.n_landmarks, default=USUAL_LANDMARKS, most=most)
        return {"n_neighbors": k, "n_landmarks": rank}
