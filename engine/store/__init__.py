"""What a study keeps on disk: files, history, runs with their jobs and results, and migrations."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
