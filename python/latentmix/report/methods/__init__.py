"""The paragraph of methods of a report. Every sentence is made from the results themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from latentmix.models.fits import Fits
from latentmix.models.relations import Relation
from latentmix.procedures.exploration import Exploration
from latentmix.report.contents import Analysis, data_fit, is_ladder, shown_fit
from latentmix.report.document import joined
from latentmix.report.methods import estimation, model, selection, third_step


def paragraphs(results: Sequence[Analysis], relations: Sequence[Relation] = ()) -> list[str]:
    """One for each result. The last describes its model in full, with these `relations` of its third step."""
    *earlier, last = results
    drafts = [[*_on_comparison(result), *_on_data(result), *_on_choice(result)] for result in earlier]
    final = [*_on_comparison(last), *_on_data(last), *_on_choice(last)]
    if fit := shown_fit(last):
        final += [*model.on_model(fit), *estimation.on_starts(fit), *estimation.on_errors(fit)]
        final += third_step.on_relations(relations)
    drafts.append([*final, _on_software(results)])

    # What holds for all the results is said only in the first paragraph.
    common = set(drafts[0]).intersection(*drafts[1:])
    later = ([sentence for sentence in draft if sentence not in common] for draft in drafts[1:])
    return [" ".join(draft) for draft in (drafts[0], *later) if draft]


def _on_comparison(result: Analysis) -> Iterator[str]:
    fit = data_fit(result)
    answers = f"{model.items(fit.schema)} (N = {fit.n:,.10g})"
    if group := fit.schema.group:
        answers += f" in the {fit.values.groups} groups of “{group.title}”"
        if isinstance(result, Fits) and len(result) > 1 and fit.asked.invariance and not is_ladder(result):
            answers += f", under {'partial ' if fit.asked.partial else ''}{fit.asked.invariance} invariance"
    if isinstance(result, Exploration):
        yield f"We searched for the factors and the latent classes of {answers}."
    elif isinstance(result, Fits):
        yield f"We fitted {selection.compared(result)} to {answers}."
        yield from selection.on_tests(result)
    else:
        yield f"We fitted {model.a_model(result, cited=True)} to {answers}."


def _on_data(result: Analysis) -> Iterator[str]:
    fit = data_fit(result)
    yield from estimation.on_design(fit)
    yield from estimation.on_rows(fit)
    yield estimation.on_estimator(shown_fit(result) or fit)


def _on_choice(result: Analysis) -> Iterator[str]:
    if isinstance(result, Exploration):
        yield from selection.on_search(result)
    elif isinstance(result, Fits) and len(result) > 1:
        yield from estimation.on_starts_of_all(result.fits)
        yield from selection.on_choice(result)


def _on_software(results: Sequence[Analysis]) -> str:
    made = [data_fit(result).provenance for result in results]
    versions = joined(list(dict.fromkeys(own["version"] for own in made)))
    seeds = list(dict.fromkeys(str(own["seed"]) for own in made if own["seed"] is not None))
    with_seeds = f", with the random {'seeds' if len(seeds) > 1 else 'seed'} {joined(seeds)}" if seeds else ""
    return f"The models were fitted with latentmix {versions}{with_seeds}."
