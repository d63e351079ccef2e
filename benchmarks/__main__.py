"""Runs benchmark jobs and prints a Markdown table for each."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from importlib.metadata import distributions

from cpuinfo import get_cpu_info

from benchmarks.dirt import DIRT
from benchmarks.jobs import JOBS
from benchmarks.workloads import SWEEP, UNSEEN

PACKAGES = ("ckmeans-native", "numpy", "scikit-learn", "scikit-learn-intelex", "faiss-cpu",
            "opencv-python-headless", "pyclustering", "bkmeans", "ckmeans-1d-dp", "fast1dkmeans",
            "flash1dkmeans", "k-means-constrained")  # fmt: skip
# SuperKMeans has wheels only up to Python 3.13, so `make bench` gives it an environment of its own.
SUPERKMEANS_PYTHON = os.path.join(sys.prefix, "superkmeans", "bin", "python")
# SuperKMeans picks its instruction set when it is compiled, so it is left out of a run held to AVX2.
HELD_TO_AVX2 = {
    "CKMEANS_SIMD": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def environment(flags: list[str], threads: int, avx2: bool) -> dict[str, str]:
    """Returns the workers' environment, which gives every library the same thread count.

    It also names the processor class for OpenBLAS, because the copy inside faiss may not recognise the processor.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS_", "PYTHONDONTWRITE"))}
    env["OMP_NUM_THREADS"] = str(threads)
    if "avx2" in flags:
        env["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512f" in flags else "Haswell"
    return env | HELD_TO_AVX2 if avx2 else env


def measure(job: str, library: str, workload: str, env: dict[str, str]) -> dict[str, float] | None:
    python = SUPERKMEANS_PYTHON if library.startswith(("SuperKMeans", "tree")) else sys.executable
    command = [python, "-m", "benchmarks.worker", job, library, workload]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().splitlines()[-1:] or [f"exit status {done.returncode}"]
        print(f"{library} failed on {workload}: {reason[0]}", file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])


def duration(seconds: float) -> str:
    value, unit = next((seconds / size, unit) for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
                       if seconds >= size)  # fmt: skip
    return f"{value:.3g} {unit}"


def report(job: str, libraries: list[str], workloads: list[str], env: dict[str, str]) -> None:
    """Prints a table with a row for each workload. A peer's inertia is in brackets, relative to the first library's."""
    print(f"\n{job}: {JOBS[job].about}\n")
    print("| workload | " + " | ".join(libraries) + " | ratio |\n|---" + "|--:" * (len(libraries) + 1) + "|")
    ratios = []
    for workload in workloads:
        ours, *peers = results = [measure(job, library, workload, env) for library in libraries]
        cells = [duration(result["seconds"]) if result else "failed" for result in results]
        ratio = ""
        if ours and any(peers):
            ratios.append(min(peer["seconds"] for peer in peers if peer) / ours["seconds"])
            ratio = f"{ratios[-1]:.2f}"
            for column, peer in enumerate(peers, 1):
                if peer and "inertia" in peer:
                    cells[column] += f" ({peer['inertia'] / ours['inertia']:.4f})"
        print(f"| {workload} | " + " | ".join(cells) + f" | {ratio} |", flush=True)
    if len(ratios) > 1:
        print("| geometric mean |" + " |" * len(libraries) + f" {statistics.geometric_mean(ratios):.2f} |")


def report_dirty(job: str, workloads: list[str], env: dict[str, str]) -> None:
    """Prints a table with a row for each workload, and a column for each way to make it dirty."""
    print(f"\n{job}: our time over that on the clean rows / scikit-learn's time over ours (its inertia over ours)\n")
    print("| workload | " + " | ".join(DIRT) + " |\n|---" + "|--:" * len(DIRT) + "|")
    for workload in workloads:
        clean, cells = measure(job, "ckmeans", workload, env), []
        for dirt in DIRT:
            ours, peer = (measure(job, library, f"{workload}+{dirt}", env) for library in ("ckmeans", "scikit-learn"))
            if clean and ours and peer:
                cells.append(f"{ours['seconds'] / clean['seconds']:.2f} / {peer['seconds'] / ours['seconds']:.1f}")
                cells[-1] += f" ({peer['inertia'] / ours['inertia']:.3f})" if "inertia" in peer else ""
            else:
                cells.append("failed")
        print(f"| {workload} | " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument(
        "-w", "--workloads", nargs="+", help="names, shapes such as 100000x24k300:uint8, sweep or unseen"
    )
    parser.add_argument("-s", "--seconds", default="2", help="how long to repeat each measurement")
    parser.add_argument("-l", "--libraries", nargs="+", help="run only these")
    parser.add_argument("--avx2", action="store_true", help="hold every library that allows it to AVX2")
    parser.add_argument("--dirty", action="store_true", help="add spikes, sentinels and duplicates to each workload")
    args = parser.parse_args()

    cpu = get_cpu_info()
    threads = cpu["count"]
    versions = {dist.name.lower().replace("_", "-"): dist.version for dist in distributions()}
    print(f"{cpu.get('brand_raw')} (family {cpu.get('family')}), {threads} threads")
    print(", ".join(f"{name} {versions[name]}" for name in PACKAGES if name in versions))
    env = environment(cpu.get("flags", []), threads, args.avx2)
    env["BENCHMARK_SECONDS"] = args.seconds
    workloads = [each for name in args.workloads or () for each in {"sweep": SWEEP, "unseen": UNSEEN}.get(name, [name])]
    for name in args.jobs:
        if args.dirty:
            report_dirty(name, list(workloads or JOBS[name].workloads), env)
            continue
        libraries = [each for each in JOBS[name].libraries if each in (args.libraries or [each])]
        if args.avx2:
            libraries = [each for each in libraries if not each.startswith("SuperKMeans")]
        report(name, libraries, list(workloads or JOBS[name].workloads), env)


if __name__ == "__main__":
    main()
