import shutil

from monitor import models
from tests.support.programs import run_cli


def test_list_promote_and_rollback(acid_model, tmp_path):
    folder = shutil.copytree(acid_model, tmp_path / "model")
    for number in "23":
        shutil.copytree(folder / "1", folder / number)
    (folder / "3" / models.ARRAYS).write_bytes(b"half a file")

    assert "damaged" in run_cli("models", "promote", folder, 3, status=2).stderr
    run_cli("models", "promote", folder, 2)
    first, second, third = run_cli("models", "list", folder).stdout.splitlines()
    assert "Trained with labels" in first
    assert second.startswith("*   2")
    assert "unusable" in third

    assert run_cli("models", "rollback", folder).stdout.startswith("Version 1 ")
    assert models.current_version(folder) == 1
