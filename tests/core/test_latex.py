import shutil
import subprocess
import unicodedata

import pytest

from truegain.core.report import latex
from truegain.core.report.blocks import Table

PLAIN = [
    r"\input{/nowhere} 50% & $x_1^2$ #~",
    "=1+1",
    "[1] *a* <b> |c|",
    "Ärger, Maß, Łódź, İ",
    "--seeds ''so'' ,,so",
]


def test_signs_that_tex_would_join_or_stop_at_stay_apart():
    assert latex.escape("--a ''b ,,c \x00\x7f A\u0308") == "-{}-a '{}'b ,{},c ?? Ä"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX")
@pytest.mark.parametrize("more", [[], ["A long text. " * 5] * 20], ids=["float", "longtable"])
def test_any_text_compiles_and_reads_as_it_was_written(tmp_path, more):
    # Every letter of the blocks in which LaTeX knows some and lacks others.
    every = [chr(code) for code in (*range(1, 0x250), *range(0x2000, 0x2130))]
    others = ["愤怒", "гнев", "🤬❤️", *("".join(every[n : n + 40]) for n in range(0, len(every), 40))]
    tables = [
        Table(PLAIN[0], ["A heading over [two] lines"], [[x] for x in rows + more], PLAIN[0])
        for rows in (PLAIN, others)
    ]
    body = "".join(latex.to_latex(table) for table in tables)
    (tmp_path / "main.tex").write_text(latex.document(PLAIN[0] + "愤", body, []), encoding="utf-8")

    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "main"], cwd=tmp_path, input=b"", capture_output=True
    )

    assert done.returncode == 0, done.stdout[-600:]
    read = subprocess.run(["pdftotext", "main.pdf", "-"], cwd=tmp_path, capture_output=True, check=True)
    text = "".join(unicodedata.normalize("NFC", read.stdout.decode()).replace("’", "'").split())
    assert [each for each in [*PLAIN, "[U+6124][U+6012]"] if "".join(each.split()) not in text] == []
