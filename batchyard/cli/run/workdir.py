"""Packs a small folder. Git says which of its files are ignored, also outside a repository."""

import gzip
import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from shared.errors import Problem

MAX_PACKED_BYTES = 2 << 20
MAX_BYTES = 32 << 20
MAX_FILES = 10_000

_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def pack(folder: Path) -> bytes:
    """A gzipped tar file, with each file's mode and with symbolic links as links."""
    try:
        sizes = {path: (folder / path).lstat().st_size for path in sorted(set(_files(folder)))}
        if not sizes:
            raise Problem(f"{folder} has no file to ship: it is empty, or git ignores all of it")
        if len(sizes) > MAX_FILES:
            raise _too_large(folder, sizes, f"has {len(sizes)} files, and the limit is {MAX_FILES}")
        if (total := sum(sizes.values())) > MAX_BYTES:
            excess = f"holds {_size(total)}, and the limit is {_size(MAX_BYTES)}"
            raise _too_large(folder, sizes, excess)
        archive = _archive(folder, list(sizes))
    except OSError as error:
        raise Problem(f"cannot read {error.filename}: {error.strerror}") from None
    if len(archive) > MAX_PACKED_BYTES:
        excess = f"is {_size(len(archive))} compressed, and the limit is {_size(MAX_PACKED_BYTES)}"
        raise _too_large(folder, sizes, excess)
    return archive


def _files(folder: Path) -> Iterator[Path]:
    for path in map(Path, _ask_git(folder)):
        found = folder / path
        if found.is_symlink() or found.is_file():
            yield path
        elif (found / ".git").exists():  # Git lists a repository inside another as one entry.
            yield from (path / each for each in _files(found))


def _ask_git(folder: Path) -> list[str]:
    listed = _git(folder, *_LIST)
    if b"not a git repository" in listed.stderr:
        with tempfile.TemporaryDirectory() as empty:
            _git(Path(empty), "init", "--bare")
            listed = _git(folder, f"--git-dir={empty}", "--work-tree=.", *_LIST)
    # Git only warns of a folder that it cannot open, and the job would then lack its files.
    if listed.returncode or b"could not open directory" in listed.stderr:
        said = listed.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Problem(f"git cannot list the files of {folder}: {said}")
    return [os.fsdecode(name) for name in listed.stdout.split(b"\0") if name]


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command, in_english = ["git", "-C", str(folder), *arguments], os.environ | {"LC_ALL": "C"}
    try:
        return subprocess.run(command, capture_output=True, env=in_english)
    except FileNotFoundError:
        raise Problem("--workdir asks git which files are ignored: install git") from None


def _archive(folder: Path, files: list[Path]) -> bytes:
    folders = {parent for path in files for parent in path.parents[:-1]}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted([*folders, *files]):
            archive.add(folder / path, path.as_posix(), recursive=False, filter=_without_owner)
    return gzip.compress(packed.getvalue(), compresslevel=6, mtime=0)


def _without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def _too_large(folder: Path, sizes: Mapping[Path, int], excess: str) -> Problem:
    largest = sorted(sizes, key=lambda path: -sizes[path])[:5]
    return Problem(
        f"the folder {folder} {excess}. Its largest files are"
        f" {', '.join(f'{path} ({_size(sizes[path])})' for path in largest)}. Name what the job"
        " does not need in .gitignore, and put data in the image (--image) or on a volume"
    )


def _size(count: int) -> str:
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= size:
            return f"{round(count / size, 2):g} {unit}"
    return f"{count} bytes"
