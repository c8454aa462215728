from .components import (
    BALANCING as BALANCING,
    CLASSIFIERS as CLASSIFIERS,
    FORM_SIZES as FORM_SIZES,
    IMPUTERS as IMPUTERS,
    SELECTORS as SELECTORS,
)
from .context import FitContext as FitContext
from .methods import (
    BASELINE as BASELINE,
    CATALOGUE as CATALOGUE,
    CLINICAL_SCORE as CLINICAL_SCORE,
    CURVE_METHODS as CURVE_METHODS,
    MIXABLE as MIXABLE,
    YARDSTICKS as YARDSTICKS,
    Method as Method,
    method_named as method_named,
    methods_of as methods_of,
)
