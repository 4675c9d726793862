"""The paragraph of methods of a report. Every sentence is made from the results themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from latentmix.models.fits import Fits
from latentmix.models.relations import Relation
from latentmix.procedures.exploration import Exploration
from latentmix.report.contents import Analysis, data_fit, is_ladder, shown_fit
from latentmix.report.document import count, joined
from latentmix.report.methods import estimation, model, references, selection, third_step


def paragraphs(results: Sequence[Analysis], relations: Sequence[Relation] = ()) -> list[str]:
    """One for each result. The last describes its model in full, with these `relations` of its third step.

    A later paragraph leaves out the works that were cited, and what it shares with the result before.
    """
    written: list[str] = []
    for before, result in zip([None, *results], results, strict=False):
        draft = [*_on_comparison(result, before), *_if_new(_on_data, result, before), *_on_choice(result)]
        draft += _if_new(_on_assumptions, result, before)
        if len(written) + 1 == len(results):
            draft += [*_on_final_model(result, relations), _on_software(results)]
        written.append(references.without_repeats(" ".join(draft), " ".join(written)))
    return written


def _if_new(topic: Callable[[Analysis], Iterator[str]], result: Analysis, before: Analysis | None) -> list[str]:
    """The sentences on a topic, unless all of them were said of the result before."""
    sentences = list(topic(result))
    return [] if before is not None and sentences == list(topic(before)) else sentences


def _answers(result: Analysis) -> str:
    fit = data_fit(result)
    groups = f" in the {fit.values.groups} groups of “{fit.schema.group.title}”" if fit.schema.group else ""
    return f"{model.items(fit.schema)} (N = {count(fit.n)}){groups}"


def _on_comparison(result: Analysis, before: Analysis | None) -> Iterator[str]:
    fit, answers = data_fit(result), _answers(result)
    if before is not None and _answers(before) == answers and data_fit(before).data_digest == fit.data_digest:
        answers = "the same data"
    if isinstance(result, Exploration):
        yield f"We searched for the factors and the latent classes of {answers}."
    elif isinstance(result, Fits):
        if len(result) > 1 and fit.asked.invariance and not is_ladder(result):
            answers += f", under {'partial ' if fit.asked.partial else ''}{fit.asked.invariance} invariance"
        yield f"We {'' if before is None else 'then '}fitted {selection.compared(result)} to {answers}."
        yield from selection.on_tests(result)
    elif before is not None:
        yield f"The final model was {model.a_model(result, cited=True)}, fitted to {answers}."
    else:
        yield f"We fitted {model.a_model(result, cited=True)} to {answers}."


def _on_assumptions(result: Analysis) -> Iterator[str]:
    """What must be said even of a model that is not shown in full."""
    if fit := shown_fit(result):
        yield from model.on_items(fit)
        yield from model.on_factors(fit)
        yield from model.on_dependence(fit)
        yield from model.on_covariates(fit)


def _on_final_model(result: Analysis, relations: Sequence[Relation]) -> Iterator[str]:
    if fit := shown_fit(result):
        yield from model.on_differences(fit)
        yield from estimation.on_starts(fit)
        yield from estimation.on_errors(fit)
        yield from third_step.on_relations(relations)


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
