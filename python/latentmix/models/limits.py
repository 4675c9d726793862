"""The largest models and searches, as the crate sets them."""

from latentmix import _core

MAX_CHAINS = _core.MAX_CHAINS
MAX_CLASSES = _core.MAX_CLASSES
MAX_DRAWS = _core.MAX_DRAWS
MAX_FACTOR_ITEMS = _core.MAX_FACTOR_ITEMS
MAX_FACTORS = _core.MAX_FACTORS
MAX_PROFILES = _core.MAX_PROFILES
MAX_STARTS = _core.MAX_STARTS
MAX_SWEEPS = _core.MAX_SWEEPS
MAX_ITERATIONS = 10**9
MAX_THREADS = 1024
