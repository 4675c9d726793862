"""Figures of fits and studies, each on a figure of its own that pyplot and rcParams know nothing of."""
