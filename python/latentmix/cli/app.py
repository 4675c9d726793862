"""The tree of commands."""

from typing import Annotated

import typer

from latentmix.cli import constraints, fit, study, update

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
models = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(
    models, name="fit", help="Fit a model to a file.\n\n\b\nExample: latentmix fit lca answers.csv --classes 1-6"
)
for model in (fit.lca, fit.lpa, fit.gom, fit.efa, fit.cfa, fit.fmm, fit.growth):
    models.command()(model)
for command in (
    fit.explore,
    fit.compare,
    constraints.variants,
    constraints.invariance,
    constraints.test,
    update.update,
    fit.predict,
    study.simulate,
    study.report,
    study.anova,
    study.generate,
    study.design,
):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        from latentmix.models import VERSION, instruction_set

        print(f"latentmix {VERSION} ({instruction_set()})")
        raise typer.Exit


@app.callback()
def latentmix(
    _: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Find hidden subgroups in test and survey data, and run Monte Carlo studies of the methods that do so.

    \b
    Example: latentmix fit lca answers.csv --classes 1-6
    """
