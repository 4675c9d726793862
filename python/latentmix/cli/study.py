"""The commands of Monte Carlo studies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import latentmix as lm
from latentmix.cli import output

Design = Annotated[str, Argument(metavar="STUDY", help="fmm-procedures, gom-vs-lca, or a design's TOML file.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A study's folder.")]
Where = Annotated[
    list[str] | None, Option(metavar="FACTOR=LEVELS", help="Keep these levels, as in n=200,400. Repeatable.")
]
Seed = Annotated[int | None, Option(metavar="S", help="A seed in place of the design's.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and no tables.")]


def _show(study: "lm.Study", as_json: bool) -> None:
    from latentmix.report.studies import describe_study

    if as_json:
        output.print_json({"folder": str(study.folder), "missing": study.missing, "summary": study.summary.to_dicts()})
    else:
        output.show(describe_study(study))


def _show_size(size: dict[str, Any]) -> None:
    time = f"{'At least' if size['at_least'] else 'About'} {timedelta(seconds=round(size['seconds']))}"
    print(f"{size['cells']:,} cells, {size['replications']:,} replications, analyses {', '.join(size['analyses'])}.")
    print(f"{time} on {size['threads']} threads, from {size['timed']} timed replications.")
    for error in size["errors"][:5]:
        output.say(f"Failed in the trial: {error}", "yellow")


@contextmanager
def _stopping_at_once() -> Iterator[None]:
    """Every file of a study is whole at all times, so Ctrl-C need not wait for the replications under way."""
    try:
        yield
    except KeyboardInterrupt:
        output.say("Stopped. The same command resumes.")
        os._exit(130)


def simulate(
    study: Design,
    out: Annotated[Path | None, Option(metavar="DIR", help="The study's folder. The same command resumes it.")] = None,
    reps: Annotated[int | None, Option(metavar="R", help="Replications per cell. A larger number tops up.")] = None,
    where: Where = None,
    analyses: Annotated[
        str | None, Option(metavar="A,B", help="The analyses to run, in place of the design's.")
    ] = None,
    seed: Seed = None,
    threads: Annotated[int | None, Option(metavar="T", help="Threads to use. By default, one per core.")] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Do only the I-th of N shares, as in a job array.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler's tls:// address.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the design, and give its size and likely time.")] = False,
    json: Json = False,
) -> None:
    """Run a Monte Carlo study.

    \b
    Example: latentmix simulate gom-vs-lca --reps 20 --where items=10 --out runs/finch
    """
    if dry_run:
        from latentmix.study.plan import Plan
        from latentmix.study.store import is_study

        if scheduler is not None:
            raise lm.DesignError("--dry-run times the study on this machine; leave out --scheduler.")
        checked = lm.Design.of(study, reps=reps, seed=seed, analyses=analyses, is_begun=is_study(out))
        size = Plan.of(checked, where, shard).estimate(threads, out=out)
        return output.print_json(size) if json else _show_size(size)
    if out is None:
        raise lm.DesignError("Name the study's folder with --out.")
    with _stopping_at_once(), output.progress("Replications", in_logs=True) as progress:
        done = lm.simulate(
            study,
            out=out,
            reps=reps,
            where=where,
            analyses=analyses,
            seed=seed,
            threads=threads,
            shard=shard,
            scheduler=scheduler,
            progress=progress,
        )
    if shard:
        output.say(f"Shard {shard} is done. When all are, run: latentmix report {out}")
        return output.print_json({"folder": str(out), "missing": done.missing}) if json else None
    _show(done, json)
    return output.say(f"Wrote {out / 'summary.csv'}. For a page with figures, run: latentmix report {out}")


def report(folder: Folder, json: Json = False) -> None:
    """Merge a study's results into summary.csv and a report, and say what is missing.

    \b
    Example: latentmix report runs/finch
    """
    from latentmix.files import csv_bytes
    from latentmix.report import page
    from latentmix.study.study import SUMMARY

    study = lm.Study(folder)
    written = page.write(study, folder, overwrite=True, derived={SUMMARY: csv_bytes(study.summary)})
    output.say(f"Wrote {folder / SUMMARY}.")
    output.say(f"Wrote {written}, with its figures and tables.")
    _show(study, json)


def anova(
    folder: Folder,
    metric: Annotated[str, Argument(metavar="METRIC", help="Such as accuracy or msa.")],
    analysis: Annotated[str | None, Option(metavar="NAME", help="Only this analysis.")] = None,
    criterion: Annotated[str | None, Option(metavar="NAME", help="Only this criterion.")] = None,
    where: Where = None,
    order: Annotated[int | None, Option(metavar="N", min=1, help="The highest order of interaction.")] = None,
    json: Json = False,
) -> None:
    """Which factors and interactions drive a study's metric.

    \b
    Example: latentmix anova runs/finch accuracy --where generator=gom --order 2
    """
    from latentmix.report.document import listing

    rows = lm.Study(folder).anova(metric, analysis=analysis, criterion=criterion, where=where, order=order).to_dicts()
    return output.print_json({"effects": rows}) if json else output.show([listing(f"ANOVA of {metric}", rows)])


def generate(
    study: Design,
    where: Where = None,
    rep: Annotated[int, Option(metavar="R", help="The replication's number.")] = 1,
    seed: Seed = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The CSV file to write. By default, standard output.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Write one replication's data, with its true classes.

    \b
    Example: latentmix generate fmm-procedures --where situation=C2 --out c2.csv
    """
    if overwrite and out is None:
        raise lm.DesignError("--overwrite has no effect without --out.")
    output.write_table(lm.generate(study, where, rep=rep, seed=seed), out, overwrite, [Path(study)])


def design(study: Annotated[str, Argument(metavar="STUDY", help="fmm-procedures or gom-vs-lca.")]) -> None:
    """Print a preset as a TOML file to edit.

    \b
    Example: latentmix design gom-vs-lca > mine.toml
    """
    from latentmix.study.design import preset_text

    print(preset_text(study), end="")
