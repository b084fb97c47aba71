"""Training on records that follow one another in time."""

from offline.series.fit import fit_series

__all__ = ["fit_series"]
