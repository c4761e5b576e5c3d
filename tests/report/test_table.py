import html
import re
import shutil
import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evalkit.report.latex import to_latex
from evalkit.report.table import Heading, Table, best_rows, to_markdown
from tests.report.made_up_runs import AWKWARD


@given(st.text(r"a1 <>&_%$|*`\[]()#~=!-:", min_size=1).map(lambda text: " ".join(text.split())))
@example(AWKWARD)
def test_markdown_renders_any_name_as_itself(name):
    table = Table(Heading("Title"), ["System", "WER"], [[name, "1.0"]], bold=frozenset({(0, 1)}))
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(table))
    label, value = re.findall(r"<td[^>]*>(.*?)</td>", rendered)
    assert "<" not in label
    assert (html.unescape(label), value) == (name, "<strong>1.0</strong>")


def test_latex_has_booktabs_rules_bold_and_escapes():
    latex = to_latex(Table(Heading("T"), ["a", "b"], [["[x]_1 & 5% $\\", "↓1.0"]], bold=frozenset({(0, 1)})))
    assert r"{[}x{]}\_1 \& 5\% \$\textbackslash{} & \textbf{$\downarrow$1.0} \\" in latex
    assert all(rule in latex for rule in (r"\toprule", r"\midrule", r"\bottomrule"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs and longtable")
def test_latex_compiles(tmp_path):
    name = f"*[{AWKWARD}] \\input{{x}} ~^#`-- †‡↓↑−∞×–… αβ é"
    tables = [
        Table(Heading(name, notes=[name]), [name, "b"], [[name, "1"]] * rows, rules=frozenset({1}))
        for rows in (2, 90)
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    document = "\n".join([preamble, *map(to_latex, tables), r"\end{document}"])
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-800:]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
@pytest.mark.parametrize("columns", [2, 9, 25])
def test_a_main_table_fits_a_two_column_paper(tmp_path, columns):
    header = ["System", *["SI-SDR (dB) ↑", "OVRL ↑", "Whisper tiny (int8)"] * 9][: columns + 1]
    names = ["Noisy", "GTCRN (observation=0.2)", *["outputs/MY_EXPERIMENT/" * 5 + "epoch_90"] * (columns > 2)]
    rows = [[name, *["△−12.34"] * columns] for name in names]
    bold = frozenset((1, column) for column in range(1, columns + 1))
    latex = to_latex(
        Table(
            Heading("Results"),
            header,
            rows,
            bold=bold,
            spans=[("", 1), ("DNSMOS", columns - 1)],
            fits_paper=True,
        )
    )
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\textwidth=170mm\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + "\n" + latex + r"Text.\end{document}", encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout[-800:]
    assert ("table*" in latex) == (columns > 2) and latex.count("12.34") == len(names) * columns


def test_ties_share_the_bold_and_a_lone_value_has_none():
    assert best_rows([2.0, float("nan"), 1.0, 1.0]) == [2, 3]
    assert best_rows([2.0, 1.0], highest=True) == [0]
    assert best_rows([1.0, float("nan")]) == []
