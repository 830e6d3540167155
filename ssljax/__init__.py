"""Semi-supervised classification in JAX."""

from ssljax.contract import Report as Report
from ssljax.estimators.adapter import as_estimator as as_estimator
from ssljax.estimators.auto import AutoClassifier as AutoClassifier
from ssljax.estimators.clusterreg import ClusterRegClassifier as ClusterRegClassifier
from ssljax.estimators.first_picks import suggest as suggest
from ssljax.estimators.forces import AttractionForceClassifier as AttractionForceClassifier
from ssljax.estimators.harmonic import HarmonicClassifier as HarmonicClassifier
from ssljax.estimators.laprls import LapRLSClassifier as LapRLSClassifier
from ssljax.estimators.mcssb import MCSSBClassifier as MCSSBClassifier
from ssljax.estimators.poisson import PoissonLearningClassifier as PoissonLearningClassifier
from ssljax.estimators.poisson_mbo import PoissonMBOClassifier as PoissonMBOClassifier
from ssljax.estimators.problems import as_problem as as_problem
from ssljax.estimators.regboost import RegBoostClassifier as RegBoostClassifier
from ssljax.estimators.sgt import SGTClassifier as SGTClassifier
from ssljax.estimators.spreading import SpreadingClassifier as SpreadingClassifier
from ssljax.estimators.tsvm import TSVMClassifier as TSVMClassifier
from ssljax.selection.scoring import scorer as scorer
from ssljax.selection.search import SemiSupervisedSearchCV as SemiSupervisedSearchCV
from ssljax.storage.files import load as load
from ssljax.storage.files import save as save
from ssljax.storage.migrations import old_pickles as _old_pickles
from ssljax.tables.classifier import TableClassifier as TableClassifier

__version__ = "0.4.0"

# The imports above are the one list of what is public.
__all__ = sorted(name for name, value in globals().items() if callable(value) and name[0] != "_")

_old_pickles.restore_old_names()
