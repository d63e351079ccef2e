"""Compares a fit's peak memory with the documented allowance: ``python -m benchmarks.memory``. Linux only."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import ckmeans
from benchmarks.workloads import WORKLOADS, load, starting_centers

SHAPES = ("10000000x4k32", "4000000x64k256:uint8", "200000x128k16384", "1000000x32k16:fortran")
FITS = {"lloyd": {}, "default": {"init": "auto"}, "cosine": {"metric": "cosine"}, "manhattan": {"metric": "manhattan"}}


def resident(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def one_fit(workload: str, fit: str) -> None:
    X, k = load(workload)
    start = starting_centers(X, k) + 1e-3  # cosine refuses a zero center
    iterations = 20 if X.shape[1] <= 4 else 3  # a short fit of few columns would not build its k-d trees
    model = ckmeans.KMeans(k, **{"init": start, "max_iter": iterations, "random_state": 0} | FITS[fit])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak, which loading the data has raised
    before = resident("VmRSS")
    model.fit(X)
    allowed = 48 * len(X) + 2 * X.size + 8 * 8 * k * X.shape[1] + 64e6
    print(f"{(resident('VmHWM') - before) / 1e6:.0f} {allowed / 1e6:.0f}")


def stream() -> None:
    X, model, sizes = np.random.default_rng(0).random((1000, 16)), ckmeans.OnlineKMeans(16), []
    for call in range(1_000_001):
        model.partial_fit(X[call % 1000 :][:1])
        if call in (10_000, 1_000_000):
            sizes.append(resident("VmRSS"))
    print(f"\nA stream grew by {(sizes[1] - sizes[0]) / 1e3:.0f} kB between its 10,000th call and its millionth.")


def main() -> None:
    print("| MB beyond the input | " + " | ".join(FITS) + " | allowed |\n|---" + "|--:" * (len(FITS) + 1) + "|")
    for workload in (*WORKLOADS, *SHAPES):
        command = [sys.executable, "-m", "benchmarks.memory", workload]
        results = [subprocess.check_output([*command, fit], text=True).split() for fit in FITS]
        print(f"| {workload} | " + " | ".join(used for used, _ in results) + f" | {results[0][1]} |", flush=True)
    stream()


if __name__ == "__main__":
    one_fit(*sys.argv[1:]) if sys.argv[1:] else main()
