"""Python backends for `neg` with faults that depend on the first input value. They log what happens to their process.

7 damages the engine, so that every later result is wrong. 9 gives a wrong result, 13 crashes, and 14 hangs.
"""

import os
import sys
import time

from baseline.backends import Backend


class Stateful(Backend):
    operators = ("neg",)

    def __init__(self, log=os.devnull, text=""):
        self.log, self.text, self.is_damaged = log, text, False
        self.note("start")

    def note(self, event):
        with open(self.log, "a") as file:
            print(event, os.getpid(), os.getppid(), file=file)

    def describe(self):
        return {"settings": {"text": self.text}}

    def run(self, graph):
        (x,) = graph.inputs.values()
        if x.flat[0] == 13:
            print("Assertion `lucky' failed", file=sys.stderr, flush=True)
            os.abort()
        if x.flat[0] == 14:
            self.note("hang")
            time.sleep(600)
        is_wrong = self.is_damaged or x.flat[0] == 9
        self.is_damaged |= x.flat[0] == 7
        return {graph.outputs[0]: is_wrong - x}


class Resetting(Stateful):
    def reset(self):
        self.note("reset")
        self.is_damaged = False


class FailingToReset(Stateful):
    def reset(self):
        raise RuntimeError("the device is lost")
