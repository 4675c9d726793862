"""One function per model, their immutable results, and selection. Only this package calls the Rust core."""

from latentmix._core import VERSION, best_assignment, instruction_set

__all__ = ["VERSION", "best_assignment", "instruction_set"]
