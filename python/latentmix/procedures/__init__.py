"""Searches over several models: for a factor structure and classes together, and for the kind of membership."""
