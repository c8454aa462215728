"""A fitted formula in the user's own units: its values, and its text, spreadsheet and typeset forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.optimizers.genetic_programming.program import (
    LEAST_DIVISOR,
    Program,
    evaluate,
    fold,
    renumbered,
    variables,
)

DIVISION_NOTE = f"pdiv(a, b), or a fraction in angle brackets, is a / b, or 1 when |b| <= {LEAST_DIVISOR}."
SPREADSHEET_LIMIT = 8192

# Text, and how tightly its outermost operator binds.
Piece = tuple[str, int]
_SUM, _PRODUCT, _ATOM = range(3)


@dataclass(frozen=True)
class Formula:
    """A program whose column j is (x[j] - centres[j]) / scales[j]."""

    program: Program
    centres: Floats
    scales: Floats

    def values(self, X: Floats) -> Floats:
        read = variables(self.program)
        program = renumbered(self.program, read.searchsorted(np.arange(X.shape[1])))
        with np.errstate(over="ignore"):
            return evaluate(program, (X[:, read] - self.centres[read]) / self.scales[read])

    def text(self, names: Sequence[str]) -> str:
        """Plain text that gives exactly the model's values. A name that is not one word is in brackets."""
        words = [name if name.isidentifier() else f"[{name}]" for name in self._one_each(names)]
        return self._written(words, lambda top, bottom: f"pdiv({top[0]}, {bottom[0]})")

    def spreadsheet(self, cells: Sequence[str]) -> str:
        """A cell formula, given a reference such as "B2" for each column; only those it reads matter."""

        def division(top: Piece, bottom: Piece) -> str:
            ratio = _joined("/", top, bottom)[0]
            return _within_limit(f"IF(ABS({bottom[0]})>{LEAST_DIVISOR},{ratio},1)")

        return _within_limit("=" + self._written(self._one_each(cells), division))

    def latex(self, names: Sequence[str]) -> str:
        """LaTeX, simplified and rounded for reading; compute with `text` or `spreadsheet`."""
        # sympy takes half a second to import, and most runs never typeset.
        from engine.models.published.discriminant.typesetting import typeset

        return typeset(self.program, self.centres, self.scales, self._one_each(names))

    def _one_each(self, names: Sequence[str]) -> list[str]:
        if len(names) != len(self.centres):
            raise ValueError(f"The model has {len(self.centres)} columns, but {len(names)} were named.")
        return [str(name) for name in names]

    def _written(self, names: list[str], division: Callable[[Piece, Piece], str]) -> str:
        def variable(column: int) -> Piece:
            piece, centre, scale = (names[column], _ATOM), self.centres[column], self.scales[column]
            if centre:
                piece = _joined("-" if centre > 0 else "+", piece, _number(abs(centre)))
            return piece if scale == 1 else _joined("/", piece, _number(scale))

        def operation(symbol: str, left: Piece, right: Piece) -> Piece:
            return (division(left, right), _ATOM) if symbol == "/" else _joined(symbol, left, right)

        return fold(self.program, variable, _number, operation)[0]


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
