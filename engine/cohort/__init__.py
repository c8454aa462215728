"""From tables to one row for each prediction: joins, lab windows, filters, outcome and leak guard."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
