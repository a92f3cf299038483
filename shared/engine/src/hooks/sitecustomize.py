"""Written by coddy for your hooks: `python -c` and `-m` do not import from the current folder."""

import os
import sys


class DropCurrentFolder:
    """Python adds the folder after this file has run, so it is taken out at the next import."""

    def __init__(self) -> None:
        self.entry = os.getcwd() if sys.argv[0] == "-m" else ""
        self.wanted = sys.path.count(self.entry)
        self.is_done = False

    def find_spec(self, *_: object) -> None:
        if not self.is_done and sys.path.count(self.entry) > self.wanted:
            self.is_done = True
            sys.path.remove(self.entry)


sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
sys.meta_path.insert(0, DropCurrentFolder())  # type: ignore[arg-type]

# This file hides the system's own. Python ignores the error if there is none.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
