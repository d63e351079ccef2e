"""Compiles each ``src/LAYER/*.pyx`` into a module of ``ckmeans._core.LAYER``. Everything else is in pyproject.toml."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import numpy
from Cython.Build import cythonize
from Cython.Compiler import Options
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

SOURCE = Path("src")
KERNELS = SOURCE / "kernels"
# Cython finds `cimport`ed modules by their place in a package, so the sources are copied into one.
STAGE = Path("build", "cython")
CORE = STAGE / "ckmeans" / "_core"
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
JOBS = os.cpu_count() or 1
# The kernels need vector extensions, which MSVC lacks. So Windows builds with the Clang that Zig ships as a wheel, and
# naming another of Zig's targets cross-compiles.
ZIG_TARGET = os.environ.get("CKMEANS_ZIG_TARGET") or {
    "win-amd64": "x86_64-windows-gnu",
    "win-arm64": "aarch64-windows-gnu",
}.get(sysconfig.get_platform())

# The referee must round the same way everywhere, so the compiler may not fuse a multiply with an add.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-fvisibility=hidden"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
    "freethreading_compatible": True,
}


def stage() -> list[Path]:
    """Copies the Cython sources into a package, and returns the copies of the modules."""
    sources = [path.relative_to(SOURCE) for path in sorted(SOURCE.glob("*/*.p[xy][dx]"))]
    remove_all_but([CORE / source for source in sources], CORE, "*.p[xy][dx]")
    for source in sources:
        (CORE / source.parent).mkdir(parents=True, exist_ok=True)
        shutil.copy2(SOURCE / source, CORE / source)
    for package in {CORE.parent, CORE, *(CORE / source.parent for source in sources)}:
        (package / "__init__.py").touch()
    return [CORE / source for source in sources if source.suffix == ".pyx"]


def remove_all_but(wanted: Iterable[str | Path], folder: Path, pattern: str) -> None:
    """Deletes what an earlier build has left of files that have since been renamed or removed."""
    kept = {Path(path).resolve() for path in wanted}
    for path in folder.rglob(pattern):
        if path.resolve() not in kept:
            path.unlink()


def extension(source: Path) -> Extension:
    sources, headers = [source], [KERNELS / "kernels.h", KERNELS / "scratch.h"]
    if source.stem == "dispatch":
        sources, headers = sources + sorted(KERNELS.rglob("*.c")), sorted(KERNELS.rglob("*.h"))
    return Extension(
        ".".join(source.relative_to(STAGE).with_suffix("").parts),
        [str(source) for source in sources],
        depends=[str(header) for header in headers],
        include_dirs=[str(KERNELS), numpy.get_include()],
        extra_compile_args=FLAGS + os.environ.get("CKMEANS_CFLAGS", "").split(),
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
            ("Py_LIMITED_API", "0x030B0000") if STABLE_ABI else ("Py_GIL_DISABLED", "1"),
        ],
        py_limited_api=STABLE_ABI,
    )


class BuildPython(build_py):
    def run(self) -> None:
        super().run()
        for pattern in ("*.py", "*.pyi"):
            remove_all_but(self.get_outputs(), Path(self.build_lib, "ckmeans"), pattern)


class BuildCore(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or JOBS

    def run(self) -> None:
        outputs = [Path(self.get_ext_fullpath(ext.name)) for ext in self.extensions]
        for output in outputs:  # the layers are namespace packages, which import faster than ones with an __init__.py
            output.parent.mkdir(parents=True, exist_ok=True)
        remove_all_but(outputs, outputs[0].parent, "*" + "".join(outputs[0].suffixes))
        super().run()

    def build_extension(self, ext: Extension) -> None:
        if ZIG_TARGET is None:
            super().build_extension(ext)
            return
        output = Path(self.get_ext_fullpath(ext.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "ziglang", "cc", "-target", ZIG_TARGET, "-shared", "-s", "-o", str(output)]
        command += [*ext.sources, "-DNDEBUG", "-fwrapv", *ext.extra_compile_args]
        command += [f"-D{name}={value}" for name, value in ext.define_macros]
        command += [f"-I{folder}" for folder in (*self.include_dirs, *ext.include_dirs)]
        if "windows" in ZIG_TARGET:
            python = "python3" if STABLE_ABI else f"python3{sys.version_info.minor}t"
            command += ["-DMS_WIN64", *(f"-L{folder}" for folder in self.library_dirs), f"-l{python}"]
        elif "macos" in ZIG_TARGET:
            command += ["-undefined", "dynamic_lookup"]
        subprocess.run(command, check=True)
        for import_library in output.parent.glob(f"{ext.name.rpartition('.')[2]}.lib"):
            import_library.unlink()


if __name__ == "__main__":
    Options.warning_errors = True
    setup(
        ext_modules=cythonize(
            [extension(source) for source in (CORE / "shared.c", *stage())],
            include_path=[str(STAGE)],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name="ckmeans._core.shared",
            nthreads=JOBS,
            quiet=True,
        ),
        cmdclass={"build_ext": BuildCore, "build_py": BuildPython},
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
    )
