"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import stat

# Innermost launcher first: torchrun and mpirun are often started by srun.
_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")


def expand(path: str) -> str:
    """Puts the node's name for %h and the rank for %r, as the command does."""
    rank = next((os.environ[name] for name in _RANK_VARIABLES if os.environ.get(name, "").isdecimal()), "0")
    node = os.environ.get("SLURMD_NODENAME") or os.uname().nodename
    return "%".join(part.replace("%h", node).replace("%r", rank) for part in path.split("%%"))


def write_whole(path: str, content: bytes) -> None:
    try:
        if (
            path.endswith(os.sep)
            or (os.path.exists(path) and not os.path.isfile(path))
            or _is_descriptor(path)
        ):
            with open(path, "ab") as stream:  # A pipe or a terminal cannot be replaced; a folder fails here.
                stream.write(content)
        else:
            _replace(os.path.realpath(path), content)
    except OSError as cause:
        # The user knows nothing of our temporary file.
        raise OSError(cause.errno, cause.strerror, path) from None


def _is_descriptor(path: str) -> bool:
    return path in ("/dev/stdout", "/dev/stderr") or path.startswith("/dev/fd/")


def _replace(path: str, content: bytes) -> None:
    mode = None
    if os.path.exists(path):
        os.close(os.open(path, os.O_WRONLY))  # Renaming alone would override a file's write protection.
        mode = stat.S_IMODE(os.stat(path).st_mode)
    temporary = os.path.join(os.path.dirname(path), f".joulemark-{os.urandom(8).hex()}")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        if os.path.exists(temporary):
            os.unlink(temporary)
        raise
