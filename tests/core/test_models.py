"""The model folder."""

import json
import os
import shutil

import pytest

from monitor import models
from monitor.errors import PlantwatchError


@pytest.fixture
def folder(acid_model, tmp_path):
    return shutil.copytree(acid_model, tmp_path / "model")


def add_version(folder, **options):
    first = models.load_version(folder, 1)
    return models.save_version(folder, first.model, check=first.check, details=first.details, **options)


def edit_manifest(folder, change):
    file = folder / "1" / models.MANIFEST
    manifest = json.loads(file.read_text())
    change(manifest)
    file.write_text(json.dumps(manifest))


def test_versions_count_up_and_rollback_retraces_promotions(folder):
    assert (add_version(folder, promote=False), models.current_version(folder)) == (2, 1)
    assert (add_version(folder), models.current_version(folder)) == (3, 3)
    models.promote(folder, 2)
    assert [models.rollback(folder), models.rollback(folder)] == [3, 1]
    with pytest.raises(PlantwatchError, match="no version was current before"):
        models.rollback(folder)


@pytest.mark.parametrize("name", [models.MANIFEST, models.ARRAYS])
@pytest.mark.parametrize("damage", ["cut", "empty", "gone"])
def test_a_damaged_file_is_refused(folder, name, damage):
    file = folder / "1" / name
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 2] if damage == "cut" else b"")
    if damage == "gone":
        file.unlink()
    with pytest.raises(PlantwatchError, match="the model is damaged"):
        models.load_version(folder)


@pytest.mark.parametrize(
    "change",
    [lambda m: m["model"]["policy"].update(threshold=0.0), lambda m: m["details"].pop("layout")],
    ids=["threshold", "details"],
)
def test_an_edited_manifest_is_refused(folder, change):
    edit_manifest(folder, change)
    with pytest.raises(PlantwatchError, match="does not match its hash"):
        models.load_version(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    edit_manifest(folder, lambda manifest: manifest.update(format=models.FORMAT + 1))
    with pytest.raises(PlantwatchError, match="upgrade plantwatch"):
        models.load_version(folder)


def test_a_model_whose_check_rows_score_differently_is_refused(folder, monkeypatch):
    exact = models._check_scores
    monkeypatch.setattr(models, "_check_scores", lambda *given: exact(*given) * 1.01)
    with pytest.raises(PlantwatchError, match="check rows"):
        models.load_version(folder)


def test_windows_line_ends_from_a_git_checkout_do_no_harm(folder):
    for file in (folder / models.POINTER, folder / "1" / models.MANIFEST):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert models.load_version(folder).number == 1


def test_only_old_drafts_are_swept(folder):
    for name in (".draft-old", ".draft-recent"):
        (folder / name).mkdir()
    os.utime(folder / ".draft-old", (0, 0))
    add_version(folder)
    assert [draft.name for draft in folder.glob(".draft-*")] == [".draft-recent"]
