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

__all__ = ["NoMeters", "Phase", "PhaseNotFound", "Session", "Summary", "measure"]
__version__: str = _native.version()
