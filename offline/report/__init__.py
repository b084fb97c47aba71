"""The report that each trained version carries."""

from offline.report.page import render_report

__all__ = ["render_report"]
