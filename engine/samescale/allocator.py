"""How SameScale's own processes allocate memory. A script that uses the API keeps its settings."""

import ctypes
import platform

# Of mallopt(3).
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def reuse_freed_memory() -> None:
    """By default glibc returns a large temporary array to the system at once, above all in a second thread, and
    the next one then costs a page fault for every 4 kB. That is a twentieth of a large fit's time."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 128 * 2**20)
