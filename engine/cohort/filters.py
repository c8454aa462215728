"""Who is eligible."""

from engine.arrays import Mask
from engine.cohort.assembly.linking import Assembly, require_column
from engine.recipe import Filter
from engine.tables.picking import is_among as is_among, passing
from engine.text import listed


def passes(assembly: Assembly, rule: Filter) -> Mask:
    return passing(require_column(rule.column, assembly, "a filter"), rule)


def describe(rule: Filter) -> str:
    low, high = (f"{bound:.12g}" if isinstance(bound, float) else bound for bound in (rule.low, rule.high))
    conditions = [f"{'one of ' * (len(rule.values) > 1)}{listed(rule.values)}"] if rule.values else []
    if low and high:
        conditions.append(f"from {low} to {high}")
    elif low or high:
        conditions.append(f"at least {low}" if low else f"at most {high}")
    return f"{rule.column} is {' and '.join(conditions) or 'recorded'}"
