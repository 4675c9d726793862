"""Comparisons with other programs, which run where those are installed."""
