"""A formula as simplified LaTeX. Column names are never parsed: they only label finished symbols."""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy

from engine.optimizers.genetic_programming.program import LEAST_DIVISOR, Program, fold

if TYPE_CHECKING:
    from engine.models.published.discriminant.formula import Formula

_DIGITS = 4
# In characters: a line, and what is written around a name, by whether it is bare of asinh.
_WIDEST = 80
_INPUT_WIDTH = {True: 8, False: 28}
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
    """One term to a line, so that a long sum stays on the page. A wide term's inputs are defined below it."""
    expression = simplified(formula)
    decimals = {n: sympy.Float(n, _DIGITS) for n in expression.atoms(sympy.Rational) if not n.is_Integer}
    widths = {_symbol(column): len(name) for column, name in enumerate(names)}
    labels = {_symbol(column): _literal(name) for column, name in enumerate(names)}

    def written(part: sympy.Expr) -> str:
        with sympy.evaluate(False):
            rounded = part.xreplace(decimals)
        return sympy.latex(rounded, symbol_names=labels, mul_symbol="dot")

    lines, letters = list[str](), dict[sympy.Expr, sympy.Symbol]()
    for term in expression.as_ordered_terms():
        inputs = _inputs(term)
        width = sum(
            sum(map(widths.__getitem__, each.free_symbols)) + _INPUT_WIDTH[each.is_Symbol] for each in inputs
        )
        if len(inputs) > 1 and width > _WIDEST:
            for each in inputs:
                letters.setdefault(each, sympy.Symbol(f"z_{len(letters) + 1}"))
            with sympy.evaluate(False):
                term = term.xreplace(letters)
        line = written(term)
        lines.append(line if line.startswith("-") or not lines else f"+ {line}")
    lines += [
        rf"\text{{{'and' if at else 'where'} }} {written(letter)} = {written(part)}"
        for at, (part, letter) in enumerate(letters.items())
    ]
    return r"\begin{aligned} &" + r" \\ &".join(lines) + r" \end{aligned}" if len(lines) > 1 else lines[0]


def _inputs(part: sympy.Expr) -> list[sympy.Expr]:
    """Each place where a variable is read, with its compression if it has one."""
    if part.is_Symbol or isinstance(part, sympy.asinh):
        return [part] if part.free_symbols else []
    return [each for argument in part.args for each in _inputs(argument)]


def _symbol(column: int) -> sympy.Symbol:
    return sympy.Symbol(f"x{column}")


def _exact(value: float) -> sympy.Rational:
    return sympy.Rational(repr(float(value)))


def _literal(name: str) -> str:
    text = "".join(_ESCAPES.get(each, each) if each.isprintable() else " " for each in name)
    # Unbracketed, "LAC is -" or "U-PRO" would read as arithmetic.
    return rf"\text{{[{text}]}}" if any(sign in name for sign in "+-") else rf"\text{{{text}}}"
