"""Repeats the tests marked `process` while two busy processes for each core compete with them."""

import argparse
import os
import subprocess
import sys
import threading
import time

import numpy as np

from ckmeans import KMeans

TURN = 1.0  # the GIL's switch interval, in seconds
# A busy loop that ends when its parent process does.
SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


def waits_for_the_gil() -> int:
    """Counts how often a small fit waits for the GIL beside a busy Python thread.

    Each wait lasts a whole switch interval. That is made so long that the fit's duration gives the count.
    """
    X, model, done = np.random.default_rng(0).random((4000, 8)), KMeans(8, random_state=0), threading.Event()

    def spin() -> None:
        while not done.is_set():
            pass

    model.fit(X)
    sys.setswitchinterval(TURN)
    threading.Thread(target=spin).start()
    start = time.perf_counter()
    model.fit(X)
    seconds = time.perf_counter() - start
    done.set()
    return round(seconds / TURN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int)
    rounds = parser.parse_args().rounds
    waits = waits_for_the_gil()  # this comes first, because under load the busy thread may never get its turn
    print(f"a small fit waited for the GIL {waits} time(s)", flush=True)
    assert waits <= 1
    rivals = [subprocess.Popen([sys.executable, "-c", SPIN]) for _ in range(2 * len(os.sched_getaffinity(0)))]
    try:
        for _ in range(rounds):
            subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "process"], check=True)
    finally:
        for rival in rivals:
            rival.kill()


if __name__ == "__main__":
    main()
