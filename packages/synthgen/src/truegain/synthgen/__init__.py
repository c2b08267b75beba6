"""Have a language model label your own texts, or write sentences for the rare classes of a corpus."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
