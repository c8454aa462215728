"""SHAP values of a fitted model's risks, for one patient and for the cohort."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
