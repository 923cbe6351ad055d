"""Every call that differs between Linux and macOS, and the check that this system is supported.

Windows can import this module, so whatever it lacks is imported where it is used.
"""

import os
import re
import sys
import time
from contextlib import suppress
from typing import Any

SYSTEM: str = sys.platform
"""Tests replace this to take another system's branches."""

_WINDOWS = ("win32", "cygwin", "msys")
_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15
_F_FULLFSYNC = 51
_MADV_DONTNEED = 4
# In /proc/self/smaps: the range of a library that is read-only and was never written to.
_LIBRARY_RANGE = r"(?m)^(\w+)-(\w+) r-.. .*\.so[.\d]*\n(?:[A-Z].*\n)*?Anonymous: +0 kB"
# macOS's manual asks for no higher soft limit than this, its OPEN_MAX, whatever the hard limit.
_OPEN_FILES = 10_240


def unsupported() -> str | None:
    """Return what to do instead if Memlane cannot run on this system."""
    if SYSTEM not in _WINDOWS:
        return None
    return (
        "Memlane does not run on Windows itself. Install WSL2 with `wsl --install`, "
        "and run Memlane inside it."
    )


def is_mac() -> bool:
    return SYSTEM == "darwin"


def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)


def _in_background(watch: Any) -> None:
    from threading import Thread

    Thread(target=watch, daemon=True).start()


def can_fork() -> bool:
    """Return whether a forked copy of this process can safely go on running Python.

    On macOS it cannot, because the system's own libraries start threads.
    """
    return SYSTEM == "linux" and len(os.listdir("/proc/self/task")) == 1


def end_with_parent(parent: int, signal_number: int) -> None:
    """Send this process a signal when `parent` ends. Only on Linux does that survive an exec."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os.kill(os.getpid(), signal_number)

    if SYSTEM != "linux":
        _in_background(watch)
        return
    _libc().prctl(_PR_SET_PDEATHSIG, signal_number)
    if os.getppid() != parent:
        os.kill(os.getpid(), signal_number)


def name_process(name: str) -> None:
    """Set the name that `ps -e` and `top` show, of which Linux keeps 15 characters."""
    if SYSTEM == "linux":
        _libc().prctl(_PR_SET_NAME, name.encode())


def limit_memory(limit_bytes: int) -> None:
    """Make this process fail to allocate, or end, once it holds more than the limit.

    macOS rejects a data limit below the address space in use, which is hundreds of gigabytes from
    the start. There a thread watches the resident size instead.
    """
    import resource

    if SYSTEM == "linux":
        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, limit_bytes))
        return
    import psutil

    def watch() -> None:
        own = psutil.Process()
        while own.memory_info().rss <= limit_bytes:
            time.sleep(0.02)
        os._exit(1)

    _in_background(watch)


def release_free_memory() -> None:
    """Give the memory that the allocator holds unused back to the system."""
    with suppress(AttributeError):  # musl has neither call.
        if is_mac():
            _libc().malloc_zone_pressure_relief(None, 0)
        else:
            _libc().malloc_trim(0)


def mapped_bytes() -> int:
    """Return how much of its files this process has in memory, or 0 where that is not known."""
    if SYSTEM != "linux":
        return 0
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[2]) * os.sysconf("SC_PAGE_SIZE")


def release_library_pages() -> None:
    """Leave the pages of libraries to the file cache, where the system reclaims them first.

    Most were needed only once, and the others come back when they are used. macOS does not count
    such pages in a process's footprint.
    """
    if SYSTEM != "linux":
        return
    import ctypes

    def ranges() -> set[tuple[str, str]]:
        with open("/proc/self/smaps", errors="replace") as maps:
            return set(re.findall(_LIBRARY_RANGE, maps.read()))

    advise = _libc().madvise
    advise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    # While another thread loads a library, one reading may show a range that it will write to.
    for start, end in ranges() & ranges():
        advise(int(start, 16), int(end, 16) - int(start, 16), _MADV_DONTNEED)


def allow_many_open_files() -> None:
    """Raise the limit on open files, which on macOS is 256: too few for Lance and the gateway."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def lower_thread_priority(niceness: int) -> None:
    """Lower the priority of the calling thread. On macOS `nice` would lower the whole process's."""
    if SYSTEM == "linux":
        os.nice(niceness)


def sync_to_disk(descriptor: int) -> None:
    """Return once the file is on the disk. On macOS `fsync` leaves it in the drive's cache."""
    if is_mac():
        import fcntl

        with suppress(OSError):  # Network and FAT volumes do not support it.
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
            return
    os.fsync(descriptor)
