"""Studies and their runs as callers use them, with frozen models, archives and access."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
