"""Scoring records that follow one another in time."""

from monitor.core.series.detector import SeriesDetector

__all__ = ["SeriesDetector"]
