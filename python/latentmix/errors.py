"""The errors that latentmix raises on purpose. Each message is one line that a user can act on.

A mistake in a structure has two more: the line of syntax, and a mark under the place.
"""


class LatentmixError(Exception):
    """Base class of every error below."""


class DataError(LatentmixError, ValueError):
    """A file or frame cannot be read, or cannot be analysed as asked."""


class ModelError(LatentmixError, ValueError):
    """A model or an option is invalid, or does not suit the data."""


class EstimationError(LatentmixError, RuntimeError):
    """No start gave a usable solution."""


class DesignError(LatentmixError, ValueError):
    """A study's design is invalid."""


class StorageError(LatentmixError, OSError):
    """A study folder, a saved fit or an output cannot be read or written."""
