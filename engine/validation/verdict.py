"""The comparison's answer in plain words."""

from engine.cohort.description import Description
from engine.validation.comparison import Validated, recommend


def verdict(results: list[Validated], cohort: Description) -> tuple[str, str]:
    """A headline and the sentences behind it."""
    chosen = recommend(results)
    if chosen is None:
        if len(results) == 1:
            return "No model to compare", "Only the no-model baseline has a result."
        smallest = min(cohort.counts)
        return "Too few events to tell", (
            f"The smallest outcome group has {smallest} rows, so any ranking of these models would be "
            "mostly chance. No model is recommended."
        )
    value, low, high = chosen.auroc
    figure = f"AUROC of {value:.2f} (95% interval {low:.2f} to {high:.2f})"
    if not chosen.beats_chance:
        return "No better than chance", (
            f"{chosen.method.label}, the model that the rule picks, has an {figure}, and 0.50 is a coin "
            "toss. These data do not show that it can tell patients apart."
        )
    return f"Recommended: {chosen.method.label}", (
        f"On patients that it had not seen, it has an {figure}. "
        "It is the simplest model whose risks were about as accurate as the best model's."
    )
