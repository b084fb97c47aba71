"""Fit candidate classifiers fold by fold, and blend them into one calibrated classifier."""

from offline.contest.run import Fitted, Fold, fit_classifier

__all__ = ["Fitted", "Fold", "fit_classifier"]
