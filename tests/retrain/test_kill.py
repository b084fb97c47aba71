"""Killing `train` or `retrain` at any moment leaves the current model usable."""

import os
import signal
import subprocess
import sys

import plantwatch
from monitor import models
from tests.retrain import plant

# The command line, made to stop itself before each line of the model folder's code once it starts to save.
# What is on disk at a stop is what a kill at that moment would leave.
STEPPED = """
import os, signal, sys
from monitor import models
from plantwatch.cli import main

def stop(frame, event, argument):
    os.kill(os.getpid(), signal.SIGSTOP)
    return stop

def stepped(*arguments, save=models.save_version, **options):
    sys.settrace(lambda frame, *_: stop if frame.f_code.co_filename == models.__file__ else None)
    return save(*arguments, **options)

models.save_version = stepped
main()
"""


def step_through(arguments, folder, kill_when=lambda: False):
    """Check the model at every stop, and return the versions that were current in turn."""
    process = subprocess.Popen([sys.executable, "-c", STEPPED, *map(str, arguments)])
    seen = {}
    try:
        while os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]):
            disk = frozenset((path, path.read_bytes()) for path in folder.rglob("*") if path.is_file())
            if disk not in seen:
                seen[disk] = models.load_version(folder).number
            os.kill(process.pid, signal.SIGKILL if kill_when() else signal.SIGCONT)
    finally:
        process.kill()
        process.wait()
    return list(dict.fromkeys(seen.values()))


def kill_then_finish(arguments, folder):
    assert step_through(arguments, folder, kill_when=lambda: any(folder.glob(".*/*"))) == [1]
    assert plantwatch.load(folder).score(plant.run(0, 50))["score"].notna().any()
    assert step_through(arguments, folder) == [1, 2]


def test_train(site, tmp_path):
    kill_then_finish(
        ["train", tmp_path / "history.csv", "--ignore", "fault", "--out", site.model], site.model
    )


def test_retrain_beside_the_running_service(site):
    with site.service:
        site.stream(400, plant.NEW)
        site.dismiss_all()
        kill_then_finish(["retrain", "--config", site.config], site.model)
        site.wait_for_version(2)
