"""Real programs on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PLANTWATCH = [sys.executable, "-m", "plantwatch"]


def program(*names):
    """The path of the first of these that is installed. Without one the test is skipped, or fails in CI."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"])
    for name in names:
        if found := shutil.which(name, path=search):
            return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, timeout=120):
    """Return the condition's first true value. The timeout only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.05)
    return result


def stop(process):
    process.terminate()
    try:
        return process.wait(30)
    finally:
        process.kill()


@contextmanager
def running(argv, **options):
    process = subprocess.Popen([str(word) for word in argv], **options)
    try:
        yield process
    finally:
        stop(process)


def run_cli(*args, status=0, **options):
    result = subprocess.run([*PLANTWATCH, *map(str, args)], capture_output=True, text=True, **options)
    assert status is None or result.returncode == status, result.stderr
    return result


class Broker:
    """Mosquitto with persistence and no queue limit. `extra` holds further lines of its configuration."""

    def __init__(self, folder, extra="", executable="mosquitto"):
        self._executable = program(executable)
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        # As root, Mosquitto would change to a user that cannot write to the folder.
        (self.folder / "mosquitto.conf").write_text(
            f"user root\nallow_anonymous true\nmax_queued_messages 0\nset_tcp_nodelay true\n"
            f"persistence true\npersistence_location {self.folder}/\n"
            f"listener {self.port} 127.0.0.1\n{extra}\n"
        )

    def start(self):
        command = [self._executable, "-c", self.folder / "mosquitto.conf"]
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        stop(self.process)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
