"""Searches over several models: for a structure and classes, the kind of membership, a variant, or invariance."""
