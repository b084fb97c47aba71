"""docker-compose.yml's own commands and files, run as plain processes on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from tests.support.programs import ROOT, free_port, program, running, wait_until

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
PORTS = {"mosquitto": 1883, "monitor": 9464, "prometheus": 9090, "alertmanager": 9093}
PROGRAMS = {"prometheus": ["prometheus"], "alertmanager": ["prometheus-alertmanager", "alertmanager"]}
# The shipped waits are shortened, so that an alert can fire and resolve within seconds.
HASTE = {
    r"(scrape_interval|evaluation_interval|group_wait|group_interval): \w+": r"\1: 1s",
    r"(plantwatch_last_alarm_age_seconds) < 120": r"\1 < 3",
}


class Stack(ExitStack):
    """Mounts become folders under `root`, and each service's address becomes a free loopback port."""

    def __init__(self, root):
        super().__init__()
        self.root = root
        self.ports = {name: free_port() for name in PORTS}
        self.processes = {}
        mounts = [volume.split(":") for service in SERVICES.values() for volume in service["volumes"]]
        self.mounts = {target: source for source, target, *_ in mounts}
        for target, source in self.mounts.items():
            self.path(target).mkdir(parents=True)
            if source.startswith("./"):
                shutil.copytree(ROOT / source, self.path(target), dirs_exist_ok=True)
        for file in [file for file in root.rglob("*") if file.is_file()]:
            file.write_text(self._localise(file.read_text()))
        # As root, Mosquitto would change to a user that cannot write to the folder.
        with self.path("/etc/mosquitto/mosquitto.conf").open("a") as settings:
            settings.write("user root\n")

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def url(self, name):
        return f"{'mqtt' if name == 'mosquitto' else 'http'}://127.0.0.1:{self.ports[name]}"

    def start(self, name):
        command = SERVICES[name]["command"]
        words = shlex.split(command) if isinstance(command, str) else command
        words = [self._localise(word) for word in words]
        if name in PROGRAMS:  # Their images name the program.
            words = [program(*PROGRAMS[name]), *words]
        elif name == "mosquitto":
            words[0] = program(words[0])
        log = self.enter_context((self.root / f"{name}.log").open("a"))
        search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        options = {"stdout": log, "stderr": log, "env": os.environ | {"PATH": search}}
        self.processes[name] = self.enter_context(running(words, **options))

    def run(self, name):
        self.start(name)
        assert self.processes.pop(name).wait() == 0, self.log(name)

    def log(self, name):
        return (self.root / f"{name}.log").read_text()

    def wait_until(self, condition):
        """Wait, but fail at once and with its log if a service has died."""

        def checked():
            for name, process in self.processes.items():
                assert process.poll() is None, self.log(name)
            return condition()

        return wait_until(checked)

    def wait_until_healthy(self, name):
        _, _, *arguments = map(self._localise, SERVICES[name]["healthcheck"]["test"])
        command = [sys.executable, *arguments]
        self.wait_until(lambda: subprocess.run(command, capture_output=True).returncode == 0)

    def query(self, expression):
        """Prometheus's answer as (labels, value) pairs; none while it is starting."""
        try:
            with urlopen(
                f"{self.url('prometheus')}/api/v1/query?{urlencode({'query': expression})}"
            ) as reply:
                return [(row["metric"], float(row["value"][1])) for row in json.load(reply)["data"]["result"]]
        except OSError as error:
            if getattr(error, "code", None) in (400, 422):  # The query itself is wrong.
                raise
            return []

    def _localise(self, text):
        text = re.sub(rf"(?<![\w/.:])({'|'.join(self.mounts)})\b", rf"{self.root}\1", text)
        for name, port in PORTS.items():
            own = self.ports[name]
            text = re.sub(rf"\b({name}|0\.0\.0\.0|127\.0\.0\.1):{port}\b", f"127.0.0.1:{own}", text)
            text = text.replace(f"listener {port} 0.0.0.0", f"listener {own} 127.0.0.1")
        assert "0.0.0.0" not in text
        for shipped, quick in HASTE.items():
            text = re.sub(shipped, quick, text)
        return text
