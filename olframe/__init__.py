"""Online convex optimization: a small compiled engine, with plugins for everything else."""

import lazy_loader

# The public names stand in __init__.pyi. They load on first use, so `--help` waits for nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
