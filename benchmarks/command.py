"""Times the command against a script of pandas and scikit-learn: ``python -m benchmarks.command``."""

import os
import subprocess
import sys
import time

from benchmarks.workloads import CACHE

SCRIPT = """
import sys, pandas, sklearn.cluster
frame = pandas.read_csv(sys.argv[1])
model = sklearn.cluster.KMeans(int(sys.argv[2]), random_state=0).fit(frame.select_dtypes("number"))
print(model.cluster_centers_, model.inertia_)
if sys.argv[3:]:
    frame.assign(cluster=model.labels_).to_csv(sys.argv[3], index=False)
"""
# Another process writes the input files. A child inherits its parent's peak memory, so this one must stay small.
WRITER = """
import sys, numpy, pandas
from benchmarks.workloads import load
rows = numpy.vstack([load("table")[0], 1.01 * load("table")[0]])
pandas.DataFrame(rows).add_prefix("x").to_csv(sys.argv[1], index=False, float_format=sys.argv[2])
"""
FORMATS = {"6 digits": "%.6g", "17 digits": "%.17g"}


def measure(*arguments: str) -> tuple[float, float]:
    """Returns the seconds and the peak MB of the fastest of three runs. It stops early once five seconds are spent."""
    runs: list[tuple[float, float]] = []
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 5:
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"{arguments} failed")
        runs.append((time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6))
    return min(runs)


def main() -> None:
    CACHE.mkdir(exist_ok=True)
    files, copy = {"iris": (CACHE.parent.parent / "examples" / "iris.csv", "3")}, CACHE / "labelled.csv"
    for name, form in FORMATS.items():
        path = CACHE / f"{name}.csv"
        if not path.exists():
            subprocess.run([sys.executable, "-c", WRITER, path, form], check=True)
        files[f"1,000,000 x 16, {name}"] = path, "8"
    print("| file | output | ckmeans | peak MB | script | peak MB | ratio |\n|---|---|--:|--:|--:|--:|--:|")
    for name, (path, k) in files.items():
        for out in ([], [str(copy)]):
            ours = measure("-m", "ckmeans", "fit", str(path), "-k", k, *(["-o", *out] if out else []))
            theirs = measure("-c", SCRIPT, str(path), k, *out)
            cells = " | ".join(f"{seconds:.2f} s | {peak:.0f}" for seconds, peak in (ours, theirs))
            print(f"| {name} | {'copy' if out else 'report'} | {cells} | {theirs[0] / ours[0]:.1f} |", flush=True)
    copy.unlink()


if __name__ == "__main__":
    main()
