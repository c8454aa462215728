"""A formula as simplified LaTeX. Column names are never parsed: they only label finished symbols."""

import operator
from collections.abc import Sequence
from typing import Any

import sympy

from engine.arrays import Floats
from engine.optimizers.genetic_programming.program import LEAST_DIVISOR, Program, fold, variables

_DIGITS = 5
_ESCAPES = {character: "\\" + character for character in "{}$&#%_"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}


class ProtectedDivision(sympy.Function):
    """Protected division, which must not cancel as true division does where the divisor is near 0."""

    @classmethod
    def eval(cls, top: sympy.Expr, bottom: sympy.Expr) -> sympy.Expr | None:
        if bottom.is_Number:
            return top / bottom if abs(bottom) > LEAST_DIVISOR else sympy.S.One
        return sympy.S.One if top == bottom else None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        top, bottom = (printer.doprint(argument) for argument in self.args)
        power = f"^{{{exp}}}" if exp else ""
        return rf"\left\langle \frac{{{top}}}{{{bottom}}} \right\rangle{power}"


_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": ProtectedDivision}


def simplified(program: Program, centres: Floats, scales: Floats) -> sympy.Expr:
    """The formula in symbols x0, x1 and so on, with constants folded and like terms collected, exactly.

    Only the rules that sympy applies as it builds are used: `simplify` and `expand` can run for minutes.
    """
    return fold(
        program,
        lambda column: (_symbol(column) - _exact(centres[column])) / _exact(scales[column]),
        _exact,
        lambda symbol, left, right: _OPERATIONS[symbol](left, right),
    )


def typeset(program: Program, centres: Floats, scales: Floats, names: Sequence[str]) -> str:
    expression = simplified(program, centres, scales)
    decimals = {n: sympy.Float(n, _DIGITS) for n in expression.atoms(sympy.Rational) if not n.is_Integer}
    with sympy.evaluate(False):
        rounded = expression.xreplace(decimals)
    labels = {_symbol(column): _literal(names[column]) for column in variables(program)}
    return sympy.latex(rounded, symbol_names=labels, mul_symbol="dot")


def _symbol(column: int) -> sympy.Symbol:
    return sympy.Symbol(f"x{column}")


def _exact(value: float) -> sympy.Rational:
    return sympy.Rational(repr(float(value)))


def _literal(name: str) -> str:
    text = "".join(_ESCAPES.get(each, each) if each.isprintable() else " " for each in name)
    # Unbracketed, "LAC is -" or "U-PRO" would read as arithmetic.
    return rf"\text{{[{text}]}}" if any(sign in name for sign in "+-") else rf"\text{{{text}}}"
