"""The demo, as a new user meets it."""

import os
import signal
import subprocess
import sys
import zipfile
from urllib.request import urlopen

import psutil
import pytest

from tests.support.programs import PLANTWATCH, ROOT, free_port, running


@pytest.fixture
def clean_room(tmp_path):
    """Options for a process whose home, working and temporary folders are one empty folder."""
    (room := tmp_path / "room").mkdir()
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "MPL"))}
    return {"cwd": room, "env": environment | {"HOME": str(room), "TMPDIR": str(room)}, "text": True}


def test_the_wheel_alone_runs_the_demo_and_leaves_nothing(clean_room, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    clean_room["env"]["PYTHONPATH"] = str(tmp_path / "installed")
    port = free_port()
    command = [*PLANTWATCH, "demo", "--seconds", "8", "--listen", f"127.0.0.1:{port}"]
    with running(command, stdout=subprocess.PIPE, **clean_room) as demo:
        first_alarm = next(line for line in demo.stdout if "ALARM" in line)
        helpers = psutil.Process(demo.pid).children(recursive=True)
        with urlopen(f"http://127.0.0.1:{port}/") as page:
            assert b"plantwatch" in page.read()
        assert "Simulated records scored: 120." in demo.stdout.read()
        assert demo.wait() == 0
    assert "line-1  ALARM  catalyst" in first_alarm
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs(helpers, 30)[1])
    assert not list(clean_room["cwd"].iterdir())


def test_ctrl_c_ends_it_cleanly(clean_room):
    command = [*PLANTWATCH, "demo", "--listen", "127.0.0.1:0"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **clean_room) as demo:
        next(line for line in demo.stdout if "ALARM" in line)
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate()[1]
        assert demo.returncode == 0
    assert not list(clean_room["cwd"].iterdir())
