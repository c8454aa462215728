"""A formula as simplified LaTeX. Column names are never parsed: they only label finished symbols."""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy

from engine.optimizers.genetic_programming.program import LEAST_DIVISOR, Program, fold

if TYPE_CHECKING:
    from engine.models.published.discriminant.formula import Formula

_DIGITS = 4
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


class Comparison(sympy.Function):
    """1 if the first argument is above the second, and otherwise 0."""

    @classmethod
    def eval(cls, left: sympy.Expr, right: sympy.Expr) -> sympy.Expr | None:
        return sympy.Integer(bool(gap > 0)) if (gap := left - right).is_number else None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        left, right = (printer.doprint(argument) for argument in self.args)
        return rf"\left[{left} > {right}\right]"


def _compared(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    """A threshold on one variable is put in that variable's own units."""
    limit, side = (right - left).as_independent(sympy.Symbol, as_Add=True)
    factor, inner = (-side).as_coeff_Mul()
    if not isinstance(inner, sympy.asinh):
        factor, inner = sympy.S.One, -side
    offset, line = (inner.args[0] if isinstance(inner, sympy.asinh) else inner).as_coeff_Add()
    slope, variable = line.as_coeff_Mul()
    if not variable.is_Symbol:
        return Comparison(left, right)
    edge = _exact(sympy.sinh(limit / factor)) if isinstance(inner, sympy.asinh) else limit
    pair = variable, (edge - offset) / slope
    return Comparison(*(pair if factor * slope > 0 else reversed(pair)))


_OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": ProtectedDivision,
    ">": _compared,
}


def simplified(formula: Formula) -> sympy.Expr:
    """The formula in symbols x0, x1 and so on, with constants folded and like terms collected, exactly.

    Only the rules that sympy applies as it builds are used: `simplify` and `expand` can run for minutes.
    """

    def variable(column: int) -> sympy.Expr:
        scaled = (_symbol(column) - _exact(formula.centres[column])) / _exact(formula.scales[column])
        return sympy.asinh(scaled) if formula.compressed[column] else scaled

    def term(program: Program) -> sympy.Expr:
        return fold(
            program, variable, _exact, lambda symbol, *sides: _OPERATIONS[symbol](*sides), formula.symbols
        )

    weighted = (
        _exact(weight) * term(each) for weight, each in zip(formula.weights, formula.terms, strict=True)
    )
    return sympy.Add(_exact(formula.intercept), *weighted)


def typeset(formula: Formula, names: Sequence[str]) -> str:
    """One term to a line, so that a long sum stays on the page."""
    expression = simplified(formula)
    decimals = {n: sympy.Float(n, _DIGITS) for n in expression.atoms(sympy.Rational) if not n.is_Integer}
    labels = {_symbol(column): _literal(name) for column, name in enumerate(names)}
    lines: list[str] = []
    for term in expression.as_ordered_terms():
        with sympy.evaluate(False):
            rounded = term.xreplace(decimals)
        line = sympy.latex(rounded, symbol_names=labels, mul_symbol="dot")
        lines.append(line if line.startswith("-") or not lines else f"+ {line}")
    return r"\begin{aligned} &" + r" \\ &".join(lines) + r" \end{aligned}" if len(lines) > 1 else lines[0]


def _symbol(column: int) -> sympy.Symbol:
    return sympy.Symbol(f"x{column}")


def _exact(value: float) -> sympy.Rational:
    return sympy.Rational(repr(float(value)))


def _literal(name: str) -> str:
    text = "".join(_ESCAPES.get(each, each) if each.isprintable() else " " for each in name)
    # Unbracketed, "LAC is -" or "U-PRO" would read as arithmetic.
    return rf"\text{{[{text}]}}" if any(sign in name for sign in "+-") else rf"\text{{{text}}}"
