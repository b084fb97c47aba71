"""Fit candidate classifiers fold by fold, and blend them into one calibrated classifier."""

from offline.contest.candidates import field
from offline.contest.rows import Fold
from offline.contest.run import Fitted, fit_classifier

__all__ = ["Fitted", "Fold", "field", "fit_classifier"]
