"""Clark et al.'s way to choose a factor mixture: their four variants beside latent profiles and plain CFA."""

from __future__ import annotations

from typing import Unpack

from latentmix.data import Columns, Levels, Source
from latentmix.errors import ModelError
from latentmix.models.estimates import Errors
from latentmix.models.factor import check_one_class
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_all
from latentmix.models.kinds import ItemModel, KindOptions, Kinds, Link
from latentmix.models.options import FurtherOptions, Sizes, gathered, refuse_test_criterion, refuse_unused_draws, sizes
from latentmix.models.provenance import recorded
from latentmix.models.reading import factor_structure, opened, read_structured
from latentmix.models.request import VARIANTS, Asked, Mixture
from latentmix.models.structure import StructureLike


@recorded
def variants(
    data: Source,
    structure: StructureLike,
    classes: Sizes = "1-4",
    *,
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Fits:
    """Fit latent profiles, a CFA, and the factor mixtures FMM-1 to FMM-4 with each number of `classes`.

    In FMM-1 only the factor means differ between classes, and the factors have no variance within one. FMM-2 gives
    each class factor variances and covariances of its own. In FMM-3 the intercepts differ in place of the factor
    means, and in FMM-4 the loadings do too. The kinds of item are as in `fmm`.

    >>> fits = variants(datasets.holzinger(), "textual =~ x4:x6", classes=2, se="none")
    >>> fits.table["model"].to_list()
    ['lpa', 'cfa', 'FMM-1', 'FMM-2', 'FMM-3', 'FMM-4']
    """
    named = {"items": items, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherOptions, further, **named, **of_kinds)
    refuse_unused_draws(options)
    refuse_test_criterion(options)
    counts = sizes(classes)
    if counts == [1]:
        raise ModelError("The variants differ only with several classes; ask for 2 or more, as in 1-4.")
    source = opened(data, options)
    factors = factor_structure(structure, source)
    if factors.classes:
        raise ModelError("The variants have one structure in all classes; leave out the class: blocks.")
    dataset = read_structured(source, "by_values", [factors], options).data
    check_one_class(dataset, [factors])

    kinds = Kinds.of(dataset.schema, options)
    requests = [Mixture("lpa", class_covariates=(), kinds=kinds).request(size) for size in counts]
    requests.append(Mixture("cfa", (factors,), kinds=kinds).request(1))
    for variant in VARIANTS:
        model = Mixture("fmm", (factors,), Asked(variant=variant), kinds=kinds)
        requests += [model.request(size) for size in counts if size > 1]
    return fit_all(requests, dataset, options).with_range_note()
