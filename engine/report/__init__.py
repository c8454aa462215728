"""The evidence as exhibits, which the screens and the committee pack both show, and the pack itself."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
