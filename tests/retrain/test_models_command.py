import shutil

import pytest

from monitor import models
from monitor.errors import PlantwatchError
from tests.retrain.site import command


def test_list_promote_and_rollback(acid_model, tmp_path):
    folder = shutil.copytree(acid_model, tmp_path / "model")
    for number in "23":
        shutil.copytree(folder / "1", folder / number)
    (folder / "3" / models.ARRAYS).write_bytes(b"half a file")

    with pytest.raises(PlantwatchError, match="damaged"):
        command("models", "promote", folder, 3)
    command("models", "promote", folder, 2)
    first, second, third = command("models", "list", folder).splitlines()
    threshold = models.load_version(acid_model).model.policy.threshold
    assert f"Trained with labels. Threshold {threshold:.3g}." in first
    assert second.startswith("*   2")
    assert "unusable" in third

    assert command("models", "rollback", folder).startswith("Version 1 ")
    assert models.current_version(folder) == 1
