"""A study's report as files: `report.html`, and in `paper/` its tables, figures, methods and references."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from truegain.core.report import drawing, latex
from truegain.core.report.blocks import Figure, Section, Table
from truegain.core.report.formats import to_csv
from truegain.core.report.page import Lead, page_html
from truegain.core.report.replacing import stem
from truegain.study.report.references import cited_in

_NUMBER = re.compile(r"\A(Table|Figure) \d+\. ")


@dataclass(frozen=True)
class Report:
    title: str
    lead: Lead
    """The first screen."""
    sections: Sequence[Section]
    methods: Sequence[str]
    """Paragraphs for the user's paper, which end with the results."""

    def files(self) -> dict[str, bytes]:
        """The content of each file, by its name in the study's folder."""
        page = page_html(self.title, self.sections, lead=self.lead)
        return {"report.html": page.encode()} | {f"paper/{name}": data for name, data in self._paper()}

    def _paper(self) -> Iterator[tuple[str, bytes]]:
        references, methods = cited_in(self.methods), "\n\n".join(map(latex.escape, self.methods)) + "\n"
        for reference in references:
            methods = methods.replace(str(reference), rf"\citep{{{reference.key}}}")
        included = {"methods.tex": methods}
        body = [r"\section*{Methods and results}", r"\input{methods}"]
        body += [r"\bibliographystyle{plainnat}", r"\bibliography{references}"]
        first = Section("The true gain", [block for block in self.lead if isinstance(block, Figure)])
        for section in [first, *self.sections]:
            blocks = [block for block in section.blocks if not isinstance(block, str)]
            body += [rf"\section*{{{latex.escape(section.title)}}}"] * bool(blocks)
            for block in blocks:
                # LaTeX numbers the captions itself.
                name, title = stem(block.name or block.title), _NUMBER.sub("", block.title)
                if isinstance(block, Table):
                    included[f"tables/{name}.tex"] = latex.to_latex(replace(block, title=title), name)
                    body.append(rf"\input{{tables/{name}}}")
                    # Without the mark, Excel misreads every letter outside ASCII.
                    yield f"tables/{name}.csv", to_csv(block).encode("utf-8-sig")
                else:
                    body.append(latex.include_figure(replace(block, title=title), f"figures/{name}", name))
                    yield f"figures/{name}.svg", block.svg
                    # The SVG's layout is kept, which saves over half of the time.
                    block.drawing.set_layout_engine(None)
                    yield f"figures/{name}.pdf", drawing.render(block.drawing, "pdf")
        texts = {
            **included,
            "main.tex": latex.document(self.title, "\n".join(body), included.values()),
            "methods.txt": "\n\n".join([*self.methods, *(each.in_full for each in references)]) + "\n",
            "references.bib": "\n".join(each.bibtex for each in references),
        }
        yield from ((name, text.encode()) for name, text in texts.items())
