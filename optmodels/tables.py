"""Tables of results: as text, as HTML and as a data frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

from optmodels.errors import InputError

# Rows and columns that are shown of a larger table, half from each end.
MOST_ROWS, MOST_COLUMNS = 30, 12


@dataclass(frozen=True)
class Table:
    """Named columns, the first of which labels the rows, between a title and some notes.

    `formats` has a format specification for any column whose numbers are not shown as ".6g".
    """

    columns: dict[str, Any]
    formats: dict[str, str] = field(default_factory=dict)
    title: str = ""
    notes: Sequence[str] = ()
    most_rows: int = MOST_ROWS

    def text(self) -> str:
        lines = self._lines(lambda cell, width, left: (cell.ljust if left else cell.rjust)(width))
        body = ["  ".join(line).rstrip() for line in lines]
        return "\n".join(filter(None, [self.title, *body, *self.notes]))

    def html(self) -> str:
        def tagged(cell: str, width: int, left: bool) -> str:
            return f'<td style="text-align: {"left" if left else "right"}">{escape(cell)}</td>'

        head, *rows = ["".join(line) for line in self._lines(tagged)] or [""]
        head = head.replace("<td ", "<th ").replace("</td>", "</th>")
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        title = self.title and f"<p><strong>{escape(self.title)}</strong></p>"
        notes = "<br>".join(escape(note) for note in self.notes if note)
        # The classes keep a notebook's MathJax from reading "$" in a name as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{title}<table><thead><tr>{head}</tr>'
            f"</thead><tbody>{body}</tbody></table>{notes and f'<p>{notes}</p>'}</div>"
        )

    def frame(self, backend: str) -> Any:
        import narwhals.stable.v2 as nw

        if backend not in ("pandas", "polars"):
            raise InputError(f"backend must be 'pandas' or 'polars', not {backend!r}.")
        frame = nw.from_dict(self.columns, backend=backend)
        return nw.maybe_set_index(frame, next(iter(self.columns))).to_native()

    def _lines(self, place: Callable[[str, int, bool], str]) -> list[tuple[str, ...]]:
        """The header and the rows; `place` gets each cell, its width, and whether it is text."""
        placed: list[list[str]] = []
        for name in _ends(list(self.columns), MOST_COLUMNS):
            if name is None:
                placed.append([place("...", 3, True)] * len(placed[0]))
                continue
            rows = _ends(self.columns[name], self.most_rows, "...")
            cells = [cell(name), *(cell(row, self.formats.get(name, ".6g")) for row in rows)]
            width, left = max(map(len, cells)), all(isinstance(row, str) for row in rows)
            placed.append([place(text, width, left) for text in cells])
        return list(zip(*placed, strict=True))


class Tabular:
    """A result that prints as a table, in a terminal or a notebook, and converts to a frame."""

    def table(self) -> Table:
        """What is printed."""
        raise NotImplementedError

    def full_table(self) -> Table:
        """What a frame holds."""
        return self.table()

    def to_frame(self, backend: str = "pandas") -> Any:
        """A "pandas" or "polars" frame; in pandas, the first column is the index."""
        return self.full_table().frame(backend)

    def __repr__(self) -> str:
        return self.table().text()

    def _repr_html_(self) -> str:
        return self.table().html()


def cell(value: Any, spec: str = ".6g") -> str:
    """A formatted number, a dash where there is none, or any other value as printable text."""
    if value is None or (isinstance(value, float) and value != value):
        return "-"
    if isinstance(value, float):
        return format(value + 0.0, spec) if value or "e" not in spec else "0"
    return text if (text := str(value)).isprintable() else repr(text)[1:-1]


def distinct(name: str, others: Sequence[str]) -> str:
    """One of our own names, in brackets if a user's is the same."""
    return distinct(f"({name})", others) if name in others else name


def with_intercept(names: list[str], intercept: bool = True) -> list[str]:
    return [distinct("intercept", names)] * intercept + names


def _ends(items: Sequence[Any], most: int, gap: Any = None) -> list[Any]:
    if len(items) <= most:
        return list(items)
    return [*items[: most // 2], gap, *items[-(most // 2) :]]
