"""How many joules did this work use?

with joulemark.Session() as session:
    with session.phase("update"):
        work()
print(session.summary())
"""

from joulemark import _native
from joulemark._errors import NoMeters, PhaseNotFound
from joulemark._phase import Phase
from joulemark._report import Summary
from joulemark._session import Session, measure

__all__ = ["Comparison", "NoMeters", "Phase", "PhaseNotFound", "Session", "Summary", "compare", "measure"]
__version__: str = _native.version()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from joulemark import monitor as monitor
    from joulemark import profile as profile
    from joulemark._compare import compare
    from joulemark._comparison import Comparison
else:

    def __getattr__(name):
        """Loads on first use what would slow the import of every measured program."""
        from importlib import import_module

        if name in ("monitor", "profile"):
            return import_module(f"joulemark.{name}")
        if name in ("Comparison", "compare"):
            return getattr(import_module("joulemark._compare"), name)
        raise AttributeError(f"module 'joulemark' has no attribute {name!r}")
