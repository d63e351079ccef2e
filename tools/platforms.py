"""Builds for other platforms and, where an emulator can run the result, compares its bits with the recorded ones.

It runs on x86-64 Linux, and needs micromamba for the other platforms' Pythons, qemu-user, Wine and a GCC for aarch64.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

VERSION = "3.15"  # of Python
BUILD = Path("build").resolve()
CHECK = ("-m", "tests.fingerprints")
ARM_LIBRARIES = "/usr/aarch64-linux-gnu"  # where Debian's cross compiler has its C library


def run(*command: str | Path, cwd: Path | None = None, **env: str) -> None:
    """Runs a command and prints its output. It uses pipes, because under Wine Python cannot start on a plain file."""
    pipes = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run([str(word) for word in command], cwd=cwd, env=os.environ | env, check=False, **pipes)
    print(done.stdout, end="", flush=True)
    done.check_returncode()


def foreign_python(platform: str) -> Path:
    home = BUILD / "pythons" / platform
    if not home.exists():
        run("micromamba", "create", "-qy", "-p", home, "--platform", platform, "-c", "conda-forge", f"python={VERSION}")
    return home


def foreign_packages(tag: str, *names: str) -> Path:
    home = BUILD / "packages" / "-".join([tag, *names])
    if not home.exists():
        options = ("--platform", tag, "--python-version", VERSION, "--only-binary", ":all:", "--target", home)
        run(sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", *options, *names)
    return home


def build(name: str, *options: str | Path, **env: str) -> Path:
    """The library gets the plain ending of the stable ABI, because setuptools puts the host's platform in its name."""
    run("tools/variant.sh", sys.executable, name, *options, **env)
    [library] = (BUILD / name / "ckmeans/_core").glob("library.abi3-*.so")
    library.replace(library.with_name("library.pyd" if name == "windows" else "library.abi3.so"))
    return BUILD / name


def headers(python: Path, tag: str) -> str:
    return f"--include-dirs={python}:{foreign_packages(tag, 'numpy') / 'numpy/_core/include'}"


def older_x86() -> None:
    home = build("x86-64")
    for processor in ("Nehalem", "SandyBridge", "Haswell"):
        print(processor, end=": ", flush=True)
        run("qemu-x86_64", "-cpu", f"{processor},check=off", sys.executable, *CHECK, cwd=home)


def aarch64(name: str, **compiler: str) -> None:
    python, tag = foreign_python("linux-aarch64"), "manylinux_2_28_aarch64"
    home = build(name, headers(python / f"include/python{VERSION}", tag), **compiler)
    for processor in ("cortex-a53", "neoverse-n1"):  # without and with the int8 dot product
        print(processor, end=": ", flush=True)
        emulator = ("qemu-aarch64", "-cpu", processor, "-L", ARM_LIBRARIES)
        run(*emulator, python / "bin/python", *CHECK, cwd=home, PYTHONPATH=str(foreign_packages(tag, "numpy")))


def windows() -> None:
    python = foreign_python("win-64")
    options = (headers(python / "include", "win_amd64"), f"--library-dirs={python / 'libs'}")
    home = build("windows", *options, CKMEANS_ZIG_TARGET="x86_64-windows-gnu")
    numpy = foreign_packages("win_amd64", "numpy")
    wine = {"WINEPREFIX": str(BUILD / "wine"), "WINEDEBUG": "-all", "PYTHONPATH": str(numpy)}
    run("wine", python / "python.exe", *CHECK, cwd=home, **wine)


def only_build(target: str, platform: str, tag: str) -> None:
    build(target, headers(foreign_python(platform) / f"include/python{VERSION}", tag), CKMEANS_ZIG_TARGET=target)
    print("compiled and linked, not run")


GCC_FOR_ARM = {"CC": "aarch64-linux-gnu-gcc", "LDSHARED": "aarch64-linux-gnu-gcc -shared"}
PLATFORMS: dict[str, Callable[[], None]] = {
    "older-x86": older_x86,
    "aarch64-gcc": partial(aarch64, "aarch64-gcc", **GCC_FOR_ARM),
    "aarch64-clang": partial(aarch64, "aarch64-clang", CKMEANS_ZIG_TARGET="aarch64-linux-gnu.2.17"),
    "windows": windows,
    "macos-arm64": partial(only_build, "aarch64-macos.11.0", "osx-arm64", "macosx_14_0_arm64"),
    "macos-x86-64": partial(only_build, "x86_64-macos.11.0", "osx-64", "macosx_14_0_x86_64"),
    "musl": partial(only_build, "x86_64-linux-musl", "linux-64", "musllinux_1_2_x86_64"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(PLATFORMS)}; all by default")
    for name in parser.parse_args().names or PLATFORMS:
        print(f"== {name}", flush=True)
        PLATFORMS[name]()


if __name__ == "__main__":
    main()
