"""``python -m ckmeans``."""

import sys

from ckmeans._cli import script

if __name__ == "__main__":
    sys.exit(script())
