"""A test cannot mount a share, so the table of mounts is made up."""

from types import SimpleNamespace

import psutil
import pytest

from tests.support.runs import dialogue, generate, tasks


@pytest.mark.parametrize(
    ("mounts", "warnings"),
    [
        ([("share", "nfs4")], 1),
        ([("share", "fuse.sshfs")], 1),
        ([("share", "autofs"), ("share", "cifs")], 1),
        ([("share", "nfs"), ("share/scratch", "ext4")], 0),
        ([("sha", "nfs")], 0),
        ([], 0),
    ],
)
def test_a_network_file_system_is_named_once(scripted, monkeypatch, tmp_path, capsys, mounts, warnings):
    table = [SimpleNamespace(mountpoint=str(tmp_path / place), fstype=kind) for place, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
    (tmp_path / "share/scratch").mkdir(parents=True)
    (tmp_path / "link").symlink_to("share/scratch")
    endpoint = scripted(dialogue())
    for out in ("link/one", "link/two"):
        assert generate(endpoint, tasks(1), out).status().done == 1
    assert capsys.readouterr().err.count("network file system") == warnings
