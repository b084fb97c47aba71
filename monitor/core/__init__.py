"""Readings in, scores and alarm events out: no I/O, no clock, no threads."""
