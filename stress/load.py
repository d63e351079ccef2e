"""The tests marked `process`, again and again, while other processes keep every core busy twice over."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int)
    rounds = parser.parse_args().rounds
    rivals = [subprocess.Popen([sys.executable, "-c", SPIN]) for _ in range(2 * len(os.sched_getaffinity(0)))]
    try:
        for _ in range(rounds):
            subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "process"], check=True)
    finally:
        for rival in rivals:
            rival.kill()


if __name__ == "__main__":
    main()
