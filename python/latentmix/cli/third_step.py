"""The options of the third step that `Fit.three_step` takes, and not the model's function."""

from __future__ import annotations

from typing import Any

from latentmix.models.fit import Fit
from latentmix.models.options import refuse_unused
from latentmix.models.relations import Relations


class ThirdStep:
    """Takes its options from the command's. Where the options alone show that one is idle, it is refused at once."""

    def __init__(self, options: dict[str, Any], *, is_saved_fit: bool) -> None:
        self._given = {name: options.pop(name, False) for name in ("no_adjust", "by_group", "first_step_known")}
        if not is_saved_fit and not any(name in options for name in ("three_step", "distal", "categorical_distal")):
            refuse_unused(self._given, self._given, "there is no third step")

    def of(self, fit: Fit | None) -> Relations:
        if fit is None or fit.classes == 1:
            return Relations()
        given = self._given
        if not fit.data.distal and fit.auxiliary is None:
            refuse_unused(given, given, "there is no third step")
        if not fit.data.distal or not (fit.covariates or fit.schema.group):
            refuse_unused(given, ["no_adjust"], "there is no outcome with covariates or groups to adjust it for")
        if fit.schema.group is None:
            refuse_unused(given, ["by_group"], "there are no groups")
        by_group = True if given["by_group"] else None
        return fit.three_step(
            adjust=not given["no_adjust"], by_group=by_group, first_step_known=given["first_step_known"]
        )
