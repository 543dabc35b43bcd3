"""What the tests of jobs on posed particles share."""

import contextlib
import os
import signal

import mrcfile
import numpy as np
from emulated_gpus import Card

import scoring
from files import numbers, read_star


def columns(frazil, table, *labels, block="particles"):
    return numbers(read_star(frazil.folder / table)[block], *labels)


def agreement(frazil, volume, truth, mask=None):
    """The mean FSC of a map with the truth, in the outer two thirds of the shells."""
    weights = mrcfile.read(frazil.folder / mask) if mask else 1
    curve = scoring.fsc(*(weights * mrcfile.read(frazil.folder / name) for name in (volume, truth)))
    return curve[len(curve) // 3 : -1].mean()


def images_in(frazil, job):
    return np.concatenate(
        [mrcfile.read(stack) for stack in sorted((frazil.folder / job).glob("stacks/**/*.mrcs"))]
    )


def interrupt_and_finish(frazil, command, job, steps):
    """SIGTERM at the first of these steps, which saves in the middle of a pass, and SIGKILL at the second."""
    for blow, step in zip((signal.SIGTERM, signal.SIGKILL), steps, strict=True):
        if frazil.events(job) and frazil.record(job)["state"] == "done":
            return  # A busy machine was too slow to strike.
        seen = frazil.steps(job).count(step)
        process = frazil.start(*command, "--threads", 1, "--out", job, start_new_session=True)
        frazil.wait_for(job, process, count=seen + 1, event="step", step=step)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, blow)
        frazil.finish(process, status=None)
    frazil(*command, "--threads", 1, "--out", job)


def run_on_gpu(frazil, gpus, command, job):
    """Returns the kernels that the job itself ran."""
    machine = gpus(Card())
    frazil(*command, "--device", "gpu", "--out", job, env=machine.env)
    assert frazil.record(job)["device"] == "gpu"
    card = machine.cards[0]
    return machine.kernels(card, pid=machine.log(card=card)[-1].pid)
