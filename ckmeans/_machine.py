"""The instruction set and the thread count, chosen once at import, and the memory that the process may use."""

from __future__ import annotations

import math
import os
import sys
from typing import Any

from ckmeans._core import machine
from ckmeans._version import __version__

_FAMILIES = (("portable", "avx2", "avxvnni", "avx512", "avx512vnni"), ("portable", "neon", "neondot"))


def info() -> dict[str, Any]:
    """The version, the instruction set in use and those available, and the most threads that will be used.

    >>> sorted(info())
    ['simd', 'simd_available', 'threads', 'version']
    """
    return {
        "version": __version__,
        "simd": machine.get_simd(),
        "simd_available": machine.available_simd(),
        "threads": machine.get_threads(),
    }


def capped_simd(cap: str, available: list[str]) -> str:
    """The best available instruction set that is not above ``cap``."""
    for family in _FAMILIES:
        if cap in family:
            return [name for name in family[: family.index(cap) + 1] if name in available][-1]
    names = ", ".join(dict.fromkeys(name for family in _FAMILIES for name in family))
    raise ValueError(f"CKMEANS_SIMD is {cap!r}; use one of {names}")


def _words(path: str) -> list[str]:
    try:
        with open(path) as file:
            return file.read().split()
    except OSError:
        return []


def _of_each_group(name: str, root: str, membership: str) -> list[list[str]]:
    """A setting of this process's control group, and of those above it."""
    group = next((line[3:] for line in _words(membership) if line.startswith("0::")), "").rstrip("/").split("/")
    return [_words("/".join([root, *group[1:depth], name])) for depth in range(1, len(group) + 1)]


def memory_limit(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """Bytes: the machine's, or less if the process or its control groups are capped."""
    if os.name != "posix":
        return math.inf
    import resource

    groups = [_words(f"{root}/memory/memory.limit_in_bytes"), *_of_each_group("memory.max", root, membership)]
    limits = [int(words[0]) for words in groups if words and words[0].isdigit()]
    limits += [resource.getrlimit(resource.RLIMIT_DATA)[0], os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    return min(limit for limit in limits if limit > 0)


def cgroup_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """The processor time that this process's control groups allow, in cores."""
    limits = [_words(f"{root}/cpu/cpu.cfs_quota_us") + _words(f"{root}/cpu/cpu.cfs_period_us")]
    limits += _of_each_group("cpu.max", root, membership)
    quotas = (int(limit[0]) / int(limit[1]) for limit in limits if len(limit) == 2 and limit[0].isdigit())
    return min(quotas, default=math.inf)


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = math.ceil(min(cores, cgroup_quota()))
    if own := os.environ.get("CKMEANS_NUM_THREADS", "").strip():
        if not own.isdecimal() or int(own) < 1:
            raise ValueError(f"CKMEANS_NUM_THREADS is {own!r}; use a whole number, 1 or more")
        return min(cores, int(own))
    shared = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # may list a count for each nesting level
    return min(cores, int(shared)) if shared.isdecimal() and int(shared) else cores


_registered = False


def register_pool() -> None:
    """Lets threadpoolctl limit the pool, once something else has imported it."""
    global _registered
    threadpoolctl: Any = sys.modules.get("threadpoolctl")
    if threadpoolctl is None or _registered or not hasattr(threadpoolctl, "register"):
        return
    _registered = True

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "ckmeans"
        filename_prefixes = (os.path.basename(machine.__file__).lower(),)
        check_symbols = ("ckmeans_get_num_threads", "ckmeans_set_num_threads")

        def get_num_threads(self) -> int:
            return machine.get_threads()

        def set_num_threads(self, num_threads: int) -> None:
            machine.set_threads(num_threads)

        def get_version(self) -> str:
            return __version__

    threadpoolctl.register(Controller)


if _cap := os.environ.get("CKMEANS_SIMD", "").strip().lower():
    machine.set_simd(capped_simd(_cap, machine.available_simd()))
machine.set_threads(default_threads())
register_pool()
