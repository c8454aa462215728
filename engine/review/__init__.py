"""Looking at a cohort before any model: rows, Table 1, curves, ratios, gaps and sample size."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
