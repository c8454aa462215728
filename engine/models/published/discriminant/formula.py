"""A fitted formula in the user's own units: its values, and its text, spreadsheet and typeset forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Mask
from engine.optimizers.genetic_programming.program import (
    LEAST_DIVISOR,
    SYMBOLS,
    Program,
    evaluate,
    fold,
    renumbered,
    variables,
)

DIVISION_NOTE = f"pdiv(a, b), or a fraction in angle brackets, is a / b, or 1 when |b| <= {LEAST_DIVISOR}."
COMPARISON_NOTE = (
    "A comparison counts 1 if true and 0 if not. asinh grows like a logarithm, and tames extreme values."
)
SPREADSHEET_LIMIT = 8192

# Text, and how tightly its outermost operator binds.
Piece = tuple[str, int]
_SUM, _PRODUCT, _ATOM = range(3)


@dataclass(frozen=True)
class Formula:
    """An intercept plus a weighted sum of programs.

    Their column j is (x[j] - centres[j]) / scales[j], or where `compressed[j]` the arcsinh of that.
    """

    terms: Sequence[Program]
    weights: Floats
    intercept: float
    centres: Floats
    scales: Floats
    compressed: Mask
    symbols: str = SYMBOLS

    @property
    def note(self) -> str:
        """How to read it."""
        return DIVISION_NOTE if self.symbols == SYMBOLS else COMPARISON_NOTE

    def values(self, X: Floats) -> Floats:
        read = variables(np.concatenate(self.terms))
        places = read.searchsorted(np.arange(X.shape[1]))
        with np.errstate(all="ignore"):
            columns = standardised(X[:, read], self.centres[read], self.scales[read], self.compressed[read])
            values = np.full(len(X), self.intercept)
            for weight, term in zip(self.weights, self.terms, strict=True):
                values += weight * evaluate(renumbered(term, places), columns, self.symbols)
        return values

    def text(self, names: Sequence[str]) -> str:
        """Plain text that gives the model's values. A name that is not one word is in brackets."""
        words = [name if name.isidentifier() else f"[{name}]" for name in self._one_each(names)]

        def call(symbol: str, left: Piece, right: Piece) -> str:
            return f"pdiv({left[0]}, {right[0]})" if symbol == "/" else f"({left[0]} > {right[0]})"

        return self._written(words, "asinh", call)

    def spreadsheet(self, cells: Sequence[str]) -> str:
        """A cell formula, given a reference such as "B2" for each column; only those it reads matter."""

        def call(symbol: str, left: Piece, right: Piece) -> str:
            if symbol == ">":
                return f"IF({left[0]}>{right[0]},1,0)"
            return _within_limit(f"IF(ABS({right[0]})>{LEAST_DIVISOR},{_joined('/', left, right)[0]},1)")

        return _within_limit("=" + self._written(self._one_each(cells), "ASINH", call))

    def latex(self, names: Sequence[str]) -> str:
        """LaTeX, simplified and rounded for reading; compute with `text` or `spreadsheet`."""
        # sympy takes half a second to import, and most runs never typeset.
        from engine.models.published.discriminant.typesetting import typeset

        return typeset(self, self._one_each(names))

    def _one_each(self, names: Sequence[str]) -> list[str]:
        if len(names) != len(self.centres):
            raise ValueError(f"The model has {len(self.centres)} columns, but {len(names)} were named.")
        return [str(name) for name in names]

    def _written(self, names: list[str], asinh: str, call: Callable[[str, Piece, Piece], str]) -> str:
        """`call` writes a division or a comparison."""

        def variable(column: int) -> Piece:
            piece, centre, scale = (names[column], _ATOM), self.centres[column], self.scales[column]
            if centre:
                piece = _joined("-" if centre > 0 else "+", piece, _number(abs(centre)))
            piece = piece if scale == 1 else _joined("/", piece, _number(scale))
            return (f"{asinh}({piece[0]})", _ATOM) if self.compressed[column] else piece

        def operation(symbol: str, left: Piece, right: Piece) -> Piece:
            return (call(symbol, left, right), _ATOM) if symbol in "/>" else _joined(symbol, left, right)

        total = _number(self.intercept) if self.intercept or len(self.terms) > 1 else None
        for weight, term in zip(self.weights, self.terms, strict=True):
            piece, size = (
                fold(term, variable, _number, operation, self.symbols),
                abs(weight) if total else weight,
            )
            piece = piece if size == 1 else _joined("*", _number(size), piece)
            total = _joined("-" if weight < 0 else "+", total, piece) if total else piece
        return total[0] if total else "0"


def standardised(X: Floats, centres: Floats, scales: Floats, compressed: Mask) -> Floats:
    """The columns that a `Formula`'s programs read."""
    columns = np.subtract(X, centres, order="F")
    columns /= scales
    return np.arcsinh(columns, out=columns, where=compressed)


def _number(value: float) -> Piece:
    return np.format_float_positional(value, trim="-"), _SUM if value < 0 else _ATOM


def _joined(symbol: str, left: Piece, right: Piece) -> Piece:
    """Two pieces and their operator. Brackets keep the order of evaluation, since rounding depends on it."""
    binding = _SUM if symbol in "+-" else _PRODUCT
    first = left[0] if left[1] >= binding else f"({left[0]})"
    second = right[0] if right[1] > binding else f"({right[0]})"
    return f"{first} {symbol} {second}", binding


def _within_limit(text: str) -> str:
    if len(text) > SPREADSHEET_LIMIT:
        raise ValueError(
            f"The formula is longer than the {SPREADSHEET_LIMIT} characters that a spreadsheet cell holds. "
            "Use its text, or search again with a lower size limit."
        )
    return text
