"""Settings for SameScale's own processes. A script that uses the API keeps its own."""

import ctypes
import importlib.util
import os
import platform
import sys

# BLAS gets one thread anyway (estimation/threads.py). Others would spin for a tenth of a second as it loads.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
# Of mallopt(3).
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def tune_this_process() -> None:
    """Before numpy is imported."""
    os.environ.update(ENVIRONMENT)
    # By default glibc returns a large temporary array to the system at once, above all in a second thread, and
    # the next one then costs a page fault for every 4 kB. That is a twentieth of a large fit's time.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 128 * 2**20)


def defer_numpy_tools() -> None:
    """Before scipy is imported. It reads every name of numpy, which would load the Fortran wrapper, the test
    helpers and pytest: up to a fifth of a small analysis's time. They now load only if they are used."""
    for tool in "f2py", "testing":
        if (name := f"numpy.{tool}") not in sys.modules:
            spec = importlib.util.find_spec(name)
            assert spec and spec.loader
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(sys.modules["numpy"], tool, module)
