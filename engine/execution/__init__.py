"""Carrying out a run's tasks: the scheduler, its workers, and the cluster."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
