import socket

import pytest
from typer.testing import CliRunner

import plantwatch
from monitor.models import load_version
from offline import cluster
from plantwatch.cli import app

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")


def local_cluster(workers):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=2, **options)


@pytest.fixture(scope="module")
def running():
    with local_cluster(1) as started:
        yield started


def key(folder):
    return load_version(folder).model.detector_key


def test_folds_run_on_the_cluster_and_give_the_same_model(running, make_table, tmp_path):
    before = running.scheduler.n_tasks
    with cluster.workers(running.scheduler_address):
        plantwatch.train(make_table(), tmp_path / "there", label="fault")
    assert running.scheduler.n_tasks - before >= 35
    with cluster.workers(None):
        plantwatch.train(make_table(), tmp_path / "here", label="fault")
    assert key(tmp_path / "there") == key(tmp_path / "here")


def test_a_fleet_gives_the_same_models(running, make_table, tmp_path):
    lines, keys = ["models:"], []
    for seed, name in enumerate(["north", "south", "east"]):
        make_table(seed=seed).to_csv(tmp_path / f"{name}.csv", index=False)
        train = "{method: smote+logistic, read: {label: fault}}"
        lines.append(
            f"  {name}: {{path: {name}, assets: [{name}], history: [{name}.csv], training: {train}}}"
        )
    (tmp_path / "plant.yaml").write_text("\n".join(lines))
    for options in ["--dask", running.scheduler_address], []:
        result = CliRunner().invoke(
            app, ["train", "--config", str(tmp_path / "plant.yaml"), *options], catch_exceptions=False
        )
        assert result.stdout.count("Saved version") == 3
        keys.append([key(tmp_path / name) for name in ("north", "south", "east")])
    assert keys[0] == keys[1]
    assert len(set(keys[0])) == 3


def test_a_silent_address_and_an_empty_cluster_are_refused(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with (
            pytest.raises(plantwatch.PlantwatchError, match="no scheduler answers"),
            cluster.workers(address),
        ):
            pass
    monkeypatch.setattr(cluster, "PATIENCE", 3)
    refused = pytest.raises(plantwatch.PlantwatchError, match="no workers")
    with local_cluster(0) as empty, refused, cluster.workers(empty.scheduler_address):
        pass
