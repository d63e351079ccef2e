"""Compiles ``src/`` into the one library of ``ckmeans._core``. Everything else is in pyproject.toml."""

import functools
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from Cython.Compiler import Options
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.modified import newer_group

SOURCE = Path("src")
KERNELS = SOURCE / "kernels"
# Cython finds `cimport`ed modules by their place in a package, so the sources are copied into one.
STAGE = Path("build", "cython")
CORE = STAGE / "ckmeans" / "_core"
LIBRARY = "ckmeans._core.library"
INTERFACE = [*KERNELS.glob("*.h"), *KERNELS.glob("runtime/*.h")]  # the headers that Cython modules may include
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
if sys.platform == "linux" and ZIG_TARGET is None:
    FLAGS += ["-fno-plt"]  # a small call spends much of its time calling into Python, and this saves a jump each time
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


def library() -> Extension:
    """Translates the Cython modules, and returns one extension with their C and that of the kernels.

    Its own module holds the utility code that they share. ckmeans/_core/__init__.py finds the others in it.
    """
    modules = [Extension(".".join(path.relative_to(STAGE).with_suffix("").parts), [str(path)]) for path in stage()]
    translated = cythonize(
        [Extension(LIBRARY, [str(CORE / "library.c")]), *modules],
        include_path=[str(STAGE)],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=LIBRARY,
        nthreads=JOBS,
        quiet=True,
    )
    generated = [module.sources[0] for module in translated]
    remove_all_but(generated, CORE, "*.c")
    return Extension(
        LIBRARY,
        [*map(str, sorted(KERNELS.rglob("*.c"))), *generated],
        depends=[*map(str, sorted(KERNELS.rglob("*.h")))],
        include_dirs=[str(KERNELS), numpy.get_include()],
        extra_compile_args=FLAGS + os.environ.get("CKMEANS_CFLAGS", "").split(),
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
            ("Py_LIMITED_API", "0x030F0000") if STABLE_ABI else ("Py_GIL_DISABLED", "1"),
        ],
        py_limited_api=STABLE_ABI,
    )


class BuildPython(build_py):
    def run(self) -> None:
        super().run()
        for pattern in ("*.py", "*.pyi"):
            remove_all_but(self.get_outputs(), Path(self.build_lib, "ckmeans"), pattern)


class BuildCore(build_ext):
    def run(self) -> None:
        super().run()
        output = Path(self.get_ext_fullpath(LIBRARY))
        remove_all_but([output], output.parent, "*" + "".join(output.suffixes))

    def build_extension(self, ext: Extension) -> None:
        if ZIG_TARGET is not None:
            self.build_with_zig(ext)
            return
        # setuptools would compile all sources whenever one has changed, and one at a time.
        with ThreadPoolExecutor(JOBS) as pool:
            objects = list(pool.map(functools.partial(self.compile_if_changed, ext), ext.sources))
        self.compiler.link_shared_object(objects, self.get_ext_fullpath(ext.name), library_dirs=self.library_dirs)

    def compile_if_changed(self, ext: Extension, source: str) -> str:
        [target] = self.compiler.object_filenames([source], output_dir=self.build_temp)
        headers = ext.depends if KERNELS in Path(source).parents else INTERFACE
        if self.force or newer_group([source, *headers], target):
            self.compiler.compile(
                [source], self.build_temp, ext.define_macros, ext.include_dirs, extra_postargs=ext.extra_compile_args
            )
        return target

    def build_with_zig(self, ext: Extension) -> None:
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
        ext_modules=[library()],
        cmdclass={"build_ext": BuildCore, "build_py": BuildPython},
        options={"bdist_wheel": {"py_limited_api": "cp315"}} if STABLE_ABI else {},
    )
