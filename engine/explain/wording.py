"""Risks in words, without false precision."""


def in_hundred(risk: float, about: bool = True) -> str:
    """ "about 12 in 100"; never 0 or 100."""
    if risk < 0.01:
        return "less than 1 in 100"
    if risk > 0.99:
        return "more than 99 in 100"
    # Rounded as the chart's one decimal is, so that 12.5 on the chart is never "about 12".
    return f"{'about ' if about else ''}{(round(risk * 1000) + 5) // 10} in 100"
