"""What `--out` and `write_report` write, and what they refuse to replace."""

import json
import re
from xml.etree import ElementTree

import polars as pl
import pytest

import latentmix as lm
from latentmix.cli.analysis import analyse
from latentmix.report import tabular, write_report
from latentmix.report.document import Table


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def fit(out, classes="1", file=None, **options):
    analyse(lm.lca, file or lm.datasets.path("values"), {"classes": classes, "out": out, "threads": 1} | options)


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_out_writes_a_page_that_needs_no_other_file_and_lists_all_it_wrote(out):
    out.mkdir()
    (out / ".DS_Store").touch()
    fit(out, "1-2")
    page = (out / "report.html").read_text("utf-8")
    assert "Selected: LCA with 2 classes" in page
    assert page.count("<img") == 3
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert (out / "figures/profiles.pdf").read_bytes().startswith(b"%PDF")
    assert r"\textbf{$-$504.47}" in (out / "tables/models.tex").read_text("utf-8")
    assert set(json.loads((out / "result.json").read_bytes())["files"]) == names(out) - {".DS_Store"}


def test_overwriting_must_be_asked_for_and_touches_only_earlier_results(out):
    fit(out, "2")
    (out / "figures/mine.svg").write_text("mine")
    with pytest.raises(lm.StorageError, match="holds earlier results"):
        fit(out)
    with pytest.raises(lm.StorageError, match="input file is one of the results"):
        fit(out, file=out / "rows.csv", overwrite=True)
    fit(out, overwrite=True)
    assert names(out / "figures") == {"mine.svg", "profiles.svg", "profiles.pdf"}

    (out / "figures/membership.svg").write_text("mine")
    before = (out / "fit.json").read_bytes()
    with pytest.raises(lm.StorageError, match=r"membership\.svg is not from an earlier result"):
        fit(out, "2", overwrite=True)
    assert ((out / "figures/membership.svg").read_text(), (out / "fit.json").read_bytes()) == ("mine", before)


def test_another_programs_folder_is_refused_even_with_overwrite(out):
    out.mkdir()
    (out / "result.json").write_text('{"files": ["result.json", "thesis.txt"]}')
    (out / "thesis.txt").touch()
    with pytest.raises(lm.StorageError, match="holds other files"):
        fit(out, overwrite=True)
    assert names(out) == {"result.json", "thesis.txt"}


def test_a_manifest_cannot_claim_a_file_outside_its_folder(out, carcinoma):
    out.mkdir()
    (out.parent / "thesis.txt").touch()
    (out / "report.json").write_text('{"format": "latentmix-output", "files": ["report.json", "../thesis.txt"]}')
    write_report(carcinoma[1], out, overwrite=True)
    assert (out.parent / "thesis.txt").exists()


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_every_format(out, answers):
    items = ["<script>x</script>", r"$\frac{$ a_b 5%", "=1+1", "年齢 & $5 or $9"]
    page = write_report(lm.lca(answers(items), 1, threads=1)[1], out).read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;x" in page
    assert set(items) <= {text.text for text in ElementTree.parse(out / "figures/profiles.svg").iterfind(".//{*}text")}
    assert r"\$\textbackslash{}frac\{\$ a\_b 5\%" in (out / "tables/item-probabilities.tex").read_text("utf-8")
    assert "'=1+1" in pl.read_csv(out / "tables/item-probabilities.csv")["Item"]


def test_csv_parts_numbers_from_their_brackets_and_marks():
    table = Table("T", ["n", "gom"], [["200", "-0.12 (0.03)†"], ["400", "0.5"]], spans=["", "ours"])
    assert tabular.csv(table).decode().splitlines() == [
        "n,ours: gom,ours: gom (in brackets),ours: gom (mark)",
        "200,-0.12,0.03,†",
        "400,0.5,,",
    ]


def test_a_long_latex_table_continues_on_another_page_with_every_row():
    text = tabular.latex(Table("T", ["a", "b"], [["[x]", "1"]] * 50))
    assert re.findall(r"caption\{(.*)\}", text) == ["T", "T (continued)"]
    assert text.count("{[}x{]} & 1") == 50


def test_csv_gives_each_end_of_an_interval_a_column():
    table = Table("T", ["x", "95% CI"], [["a", "[-1.5, 2.0]"], ["b", ""]])
    assert tabular.csv(table).decode().splitlines() == ["x,95% CI (lower),95% CI (upper)", "a,-1.5,2.0", "b,,"]
