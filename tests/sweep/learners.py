"""Plain learners for sweeps. They are loaded by path, as a user's would be."""

import contextlib
import fcntl
import os
import signal
import tempfile
import time
from pathlib import Path

import attrs
import numpy as np

import olframe


@attrs.define(slots=False)
class Descent(olframe.Learner):
    step: float = 0.1

    def start(self, game):
        self.domain, self.theta = game.domain, game.domain.project(np.zeros(game.dim))

    def play(self):
        return self.theta

    def update(self, gradient):
        self.theta = self.domain.project(self.theta - self.step * gradient)


class Raising(Descent):
    def update(self, gradient):
        print("about to fail")
        raise ZeroDivisionError("[red]oops")


class Diverging(Descent):
    def update(self, gradient):
        self.theta = self.theta * np.nan


class Roaming(Descent):
    def update(self, gradient):
        self.theta = self.theta - self.step * gradient


class Picky(Descent):
    def check(self, game):
        game.require_domain(olframe.Box)


class Fatal(Descent):
    def update(self, gradient):
        os.kill(os.getpid(), signal.SIGKILL)


@attrs.define(slots=False)
class Doomed(Descent):
    """In the middle of a run it burns one of the folder's fuses. The last kills its process."""

    folder: str = "."
    rounds = 0

    def update(self, gradient):
        super().update(gradient)
        self.rounds += 1
        for fuse in sorted(Path(self.folder).glob("fuse*")) if self.rounds == 20 else ():
            with contextlib.suppress(FileNotFoundError):
                fuse.unlink()
                if fuse.name == "fuse-last":
                    os.kill(os.getpid(), signal.SIGKILL)
                return


@attrs.define(slots=False)
class Endless(Descent):
    """It locks a file in the folder for as long as its process lives, and never finishes."""

    folder: str = "."

    def update(self, gradient):
        with tempfile.NamedTemporaryFile(dir=self.folder) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            os.link(file.name, f"{file.name}.worker")
            time.sleep(600)
