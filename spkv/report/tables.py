"""One table as aligned text, Markdown, CSV, LaTeX or HTML. Whatever a cell holds stays text."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """The first `text_columns` hold names and align left; the others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int
    notes: Sequence[str] = ()

    def _padded(self, escape: Callable[[str], str]) -> list[list[str]]:
        lines = [[escape(cell) for cell in line] for line in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.ljust if i < self.text_columns else str.rjust for i in range(len(widths))]
        return [
            [pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)] for line in lines
        ]

    def text(self) -> str:
        lines = ["  ".join(cells).rstrip() for cells in self._padded(str)]
        return "\n".join([*lines, "", *self.notes]).rstrip()

    def markdown(self) -> str:
        header, *rows = self._padded(_markdown_text)
        rule = [
            "-" * len(cell) if i < self.text_columns else "-" * (len(cell) - 1) + ":"
            for i, cell in enumerate(header)
        ]
        lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
        return "\n".join([*lines, "", *map(_markdown_text, self.notes)]).rstrip()

    def latex(self) -> str:
        """A tabular that needs the booktabs package. The notes are comments."""
        # The braces keep a leading [ or * from being read as part of the line break before it.
        header, *rows = (
            re.sub(r"^(?=[\[*])", "{}", " & ".join(c)) + r" \\" for c in self._padded(_latex_text)
        )
        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        notes = [f"% {line}" for note in self.notes for line in note.splitlines()]
        body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*notes, rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}"])

    def csv(self) -> str:
        """A name that a spreadsheet would run as a formula gets a leading apostrophe."""
        output = io.StringIO()
        csv.writer(output, lineterminator="\n").writerows(
            [re.sub(r"^(?=[-=+@\t\r])", "'", c) if i < self.text_columns else c for i, c in enumerate(row)]
            for row in (self.header, *self.rows)
        )
        return output.getvalue().rstrip("\n")

    def html(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            starts = [tag if i < self.text_columns else f'{tag} class="number"' for i in range(len(cells))]
            return "".join(f"<{s}>{html.escape(cell)}</{tag}>" for s, cell in zip(starts, cells, strict=True))

        body = "\n".join(f"<tr>{row(cells, 'td')}</tr>" for cells in self.rows)
        notes = f'<p class="note">{html.escape(" ".join(self.notes))}</p>' if self.notes else ""
        head = f"<thead><tr>{row(self.header, 'th')}</tr></thead>"
        return f'<div class="wide"><table>{head}<tbody>\n{body}\n</tbody></table></div>{notes}'


def _markdown_text(text: str) -> str:
    # An underscore inside a word, or a bracket that opens no link, needs no escape.
    return re.sub(r"[\\`*|<>$&~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(", r"\\\g<0>", text)


_LATEX = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
