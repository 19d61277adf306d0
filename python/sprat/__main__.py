"""The `sprat` command, which is a program inside the package."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "sprat"), ["sprat", *sys.argv[1:]])


if __name__ == "__main__":
    main()
