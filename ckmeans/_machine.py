"""Chooses the instruction set and the thread count at import, and finds how much memory the process may use."""

import math
import os
import sys
from typing import Any

from ckmeans._core import LIBRARY
from ckmeans._core.runtime import dispatch
from ckmeans._version import __version__

# The instruction sets of x86 and of ARM, each from the slowest to the fastest.
_FAMILIES = (("portable", "avx2", "avxvnni", "avx512", "avx512vnni"), ("portable", "neon", "neondot"))


def info() -> dict[str, Any]:
    """The version, the instruction set in use and those available, and the most threads that will be used.

    >>> sorted(info())
    ['simd', 'simd_available', 'threads', 'version']
    """
    return {
        "version": __version__,
        "simd": dispatch.get_simd(),
        "simd_available": dispatch.available_simd(),
        "threads": dispatch.get_threads(),
    }


def capped_simd(cap: str, available: list[str]) -> str:
    """Returns the best available instruction set that is not above ``cap``."""
    for family in _FAMILIES:
        if cap in family:
            return [name for name in family[: family.index(cap) + 1] if name in available][-1]
    names = ", ".join(dict.fromkeys(name for family in _FAMILIES for name in family))
    raise ValueError(f"CKMEANS_SIMD is {cap!r}; use one of {names}")


def _text(path: str) -> str:
    """Returns a file's text, or an empty string if the file cannot be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _groups(controller: str, root: str, membership: str) -> list[str]:
    """Returns the folders of this process's cgroup and of its ancestors, whose limits apply to the process too.

    ``membership`` is a file with lines of the form ``number:controllers:path``. In cgroup version 1, each list of
    controllers has its own mount, named after the list or linked under the name of one controller. Version 2 lists no
    controllers and is mounted at ``root``, so ``controller=""`` selects it.
    """
    lines = (line.split(":", 2) for line in _text(membership).splitlines())
    paths = {controller: "/"} | {fields[1]: fields[2] for fields in lines if len(fields) == 3}
    folders = []
    for controllers, path in paths.items():
        if controller not in controllers.split(","):
            continue
        mount = f"{root}/{controllers if os.path.isdir(f'{root}/{controllers}') else controller}"
        steps = [step for step in path.split("/") if step]
        # A container may see the host's path, although its mount begins part of the way down that path.
        first = next((at for at in range(len(steps)) if os.path.isdir("/".join([mount, *steps[at:]]))), 0)
        folders += ["/".join([mount, *steps[first:end]]) for end in range(first, len(steps) + 1)]
    return list(dict.fromkeys(folders))


def _settings(controller: str, names: tuple[str, ...], root: str, membership: str) -> list[list[str]]:
    """Reads the files called ``names`` in each cgroup that limits this process. Returns each cgroup's words."""
    folders = _groups(controller, root, membership)
    return [[word for name in names for word in _text(f"{folder}/{name}").split()] for folder in folders]


def memory_limit(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """Returns the bytes that the process may use: the physical memory, or less under an rlimit or a cgroup limit."""
    if os.name != "posix":
        return math.inf
    import resource

    groups = _settings("memory", ("memory.limit_in_bytes",), root, membership)
    groups += _settings("", ("memory.max",), root, membership)
    limits = [int(words[0]) for words in groups if words and words[0].isdigit()]
    limits += [resource.getrlimit(resource.RLIMIT_DATA)[0], os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    return min(limit for limit in limits if limit > 0)


def cgroup_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """Returns the processor time that this process's cgroups allow, in cores."""
    limits = _settings("cpu", ("cpu.cfs_quota_us", "cpu.cfs_period_us"), root, membership)
    limits += _settings("", ("cpu.max",), root, membership)
    quotas = (int(limit[0]) / int(limit[1]) for limit in limits if len(limit) == 2 and limit[0].isdigit())
    return min(quotas, default=math.inf)


def default_threads() -> int:
    """Returns the number of usable cores, capped by CKMEANS_NUM_THREADS or, without that, by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = math.ceil(min(cores, cgroup_quota()))
    if own := os.environ.get("CKMEANS_NUM_THREADS", "").strip():
        if not own.isdecimal() or int(own) < 1:
            raise ValueError(f"CKMEANS_NUM_THREADS is {own!r}; use a whole number, 1 or more")
        return min(cores, int(own))
    # OMP_NUM_THREADS may list a count for each level of nesting. The first is for the outermost.
    shared = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(shared)) if shared.isdecimal() and int(shared) else cores


_registered = False


def register_pool() -> None:
    """Registers the core's thread pool with threadpoolctl, if the program has imported that library."""
    global _registered
    threadpoolctl: Any = sys.modules.get("threadpoolctl")
    if threadpoolctl is None or _registered or not hasattr(threadpoolctl, "register"):
        return
    _registered = True

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "ckmeans"
        filename_prefixes = (os.path.basename(LIBRARY).lower(),)
        check_symbols = ("ckmeans_get_num_threads", "ckmeans_set_num_threads")

        def get_num_threads(self) -> int:
            return dispatch.get_threads()

        def set_num_threads(self, num_threads: int) -> None:
            dispatch.set_threads(min(num_threads, _CEILING))

        def get_version(self) -> str:
            return __version__

    threadpoolctl.register(Controller)


if _cap := os.environ.get("CKMEANS_SIMD", "").strip().lower():
    dispatch.set_simd(capped_simd(_cap, dispatch.available_simd()))
_CEILING = default_threads()  # threadpoolctl may lower the thread count, but not raise it above this
dispatch.set_threads(_CEILING)
register_pool()
