"""Settings for processes that tubeseg owns: its command and its workers. Imports never apply them."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


def reuse_freed_memory(*, of_any_size: bool = False) -> None:
    """Stop glibc from returning each freed feature map to the system, only to fault it back in.

    Training's maps outgrow the largest threshold that glibc allows, so it asks for those `of_any_size`.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, (1 << 31) - 1)
        if of_any_size:
            libc.mallopt(M_MMAP_MAX, 0)
