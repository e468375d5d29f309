import io
import random
import subprocess
import tarfile

import pytest

from batchyard.cli.run.workdir import MAX_BYTES, MAX_PACKED_BYTES, pack
from shared.errors import Problem


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def shipped(folder):
    with tarfile.open(fileobj=io.BytesIO(pack(folder))) as archive:
        return {entry.name: entry for entry in archive if not entry.isdir()}


@pytest.mark.parametrize("in_repository", [True, False])
def test_what_git_ignores_stays_behind_and_modes_and_links_are_kept(tmp_path, in_repository):
    ignored = dict.fromkeys(["a.log", "data/x", "lib/local", "vendor/built"], "")
    kept = dict.fromkeys(["keep.log", "lib/data", "local", "é \n-x", "go.sh", "vendor/v.py"], "")
    kept[".gitignore"] = "\ufeff*.log\r\n# Comment\r\n!keep.log\r\ndata/\r\n"
    kept |= {"lib/.gitignore": "/local", "vendor/.gitignore": "built"}
    write(tmp_path, ignored | kept)
    (tmp_path / "go.sh").chmod(0o750)
    (tmp_path / "link").symlink_to("lib")
    git(tmp_path / "vendor", "init")
    if in_repository:
        git(tmp_path, "init")

    entries = shipped(tmp_path)

    assert set(entries) == {*kept, "link"}
    assert (entries["go.sh"].mode, entries["link"].linkname) == (0o750, "lib")
    assert (tmp_path / ".git").exists() == in_repository


def test_a_subfolder_follows_its_repositorys_rules_and_index(tmp_path):
    write(tmp_path, {".gitignore": "*.env\nout/", "out/a": ""})
    write(tmp_path / "src", dict.fromkeys(["secret.env", "tracked.env", "deleted", "new"], ""))
    git(tmp_path, "init")
    git(tmp_path, "add", "--force", "src/tracked.env", "src/deleted")
    (tmp_path / "src/deleted").unlink()

    assert set(shipped(tmp_path / "src")) == {"tracked.env", "new"}
    with pytest.raises(Problem, match="git ignores all of it"):
        pack(tmp_path / "out")


def test_a_large_folder_is_refused_with_its_largest_files(tmp_path):
    write(tmp_path, {"train.py": "pass"})
    (tmp_path / "model.pt").write_bytes(random.Random(0).randbytes(MAX_PACKED_BYTES))
    with pytest.raises(Problem, match=r"compressed.*model\.pt \(2 MiB\), train\.py.*--image"):
        pack(tmp_path)

    with (tmp_path / "data.bin").open("wb") as sparse:
        sparse.truncate(MAX_BYTES << 8)
    with pytest.raises(Problem, match=r"the limit is 32 MiB.*data\.bin \(8 GiB\), model\.pt"):
        pack(tmp_path)
