"""A program is a formula in postfix order, with one integer gene for each node."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Codes, Floats

Program = NDArray[np.int32]

SYMBOLS = "+-*/"
# Another reading of the same genes: a > b, which is 1 or 0, takes the place of division.
WITH_COMPARISON = "+-*>"
ADD, SUBTRACT, MULTIPLY, DIVIDE = range(4)
# Constants are whole hundredths from -5 to 5, so a printed formula loses nothing to rounding.
PER_UNIT = 100
FIRST_CONSTANT = len(SYMBOLS)
ZERO = FIRST_CONSTANT + 5 * PER_UNIT
FIRST_VARIABLE = ZERO + 5 * PER_UNIT + 1
# Division is protected: it gives 1 unless the divisor is further than this from 0.
LEAST_DIVISOR = 0.001


def variables(program: Program) -> Codes:
    """The columns that a program reads, in rising order."""
    return np.unique(program[program >= FIRST_VARIABLE]).astype(np.intp) - FIRST_VARIABLE


def renumbered(program: Program, columns: Codes) -> Program:
    """The same program, reading `columns[j]` wherever it read column j."""
    program, reads = program.copy(), program >= FIRST_VARIABLE
    program[reads] = FIRST_VARIABLE + columns[program[reads] - FIRST_VARIABLE]
    return program


def fold[Value](
    program: Program,
    variable: Callable[[int], Value],
    constant: Callable[[float], Value],
    operation: Callable[[str, Value, Value], Value],
    symbols: str = SYMBOLS,
) -> Value:
    """Build anything from the leaves up: numbers, text or algebra."""
    stack: list[Value] = []
    for gene in program.tolist():
        if gene >= FIRST_VARIABLE:
            stack.append(variable(gene - FIRST_VARIABLE))
        elif gene >= FIRST_CONSTANT:
            stack.append(constant((gene - ZERO) / PER_UNIT))
        else:
            stack[-2:] = [operation(symbols[gene], *stack[-2:])]
    return stack[0]


def protected_division(top: Floats, bottom: Floats) -> Floats:
    return np.where(np.abs(bottom) > LEAST_DIVISOR, top / bottom, 1.0)


def evaluate(program: Program, X: Floats, symbols: str = SYMBOLS) -> Floats:
    """The program's value on each row, with nothing to compile. Huge inputs can give inf or NaN."""
    operations: dict[str, Callable[[Floats, Floats], Floats]]
    operations = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": protected_division}
    operations[">"] = lambda left, right: (left > right).astype(float)
    with np.errstate(all="ignore"):
        return fold(
            program,
            lambda column: X[:, column],
            lambda value: np.full(len(X), value),
            lambda symbol, left, right: operations[symbol](left, right),
            symbols,
        )
