"""The output folder. Results are private, and replace earlier ones only once they are complete."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sojourn.infra.errors import SojournError

# Each command lists the files that it wrote, and never replaces or removes another. The list has their
# sizes, so a result that has been edited since is the user's.
_MANIFEST = ".sojourn-{}-files"
_STAGING = ".sojourn-{}-partial-"


def check_folder(folder: Path, names: list[str], owner: str = "replay") -> None:
    """Refuse a folder where these files cannot be written without harm."""
    with _reported(folder):
        if os.path.lexists(folder) and not folder.is_dir():
            raise SojournError(f"{folder} is not a folder")
        for name in sorted({*names} - _written_before(folder, owner)):
            if os.path.lexists(folder / name):
                raise SojournError(
                    f"{folder / name} was not written by sojourn {owner}, or has been edited:"
                    " move it, or choose another folder"
                )


@contextmanager
def output_folder(folder: Path, names: list[str], owner: str = "replay") -> Iterator[Path]:
    """Gives a folder to write these files in. They move to `folder` only if nothing is raised."""
    with _reported(folder):
        check_folder(folder, names, owner)
        is_new = not folder.exists()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=_STAGING.format(owner), dir=folder))
        try:
            yield staging
            check_folder(folder, names, owner)
            _publish(staging, folder, names, owner)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SojournError(f"cannot write to {folder}: {error.strerror or error}") from None


def create(path: Path) -> BinaryIO:
    """A new file that only its owner can read."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def _publish(staging: Path, folder: Path, names: list[str], owner: str) -> None:
    """Swap the files by renaming alone, which is quick and can be undone."""
    manifest = _MANIFEST.format(owner)
    with create(staging / manifest) as file:
        file.write("".join(f"{_entry(staging / name)}\n" for name in names).encode())
    earlier = [name for name in (*_written_before(folder, owner), manifest) if (folder / name).is_file()]
    moves = [(folder / name, staging / f"earlier-{name}") for name in earlier]
    moves += [(staging / name, folder / name) for name in (manifest, *names)]
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise
    # A run that was killed outright leaves its partial results behind.
    for partial in folder.glob(_STAGING.format(owner) + "*"):
        shutil.rmtree(partial, ignore_errors=True)


def _written_before(folder: Path, owner: str) -> set[str]:
    manifest = folder / _MANIFEST.format(owner)
    if not manifest.is_file():
        return set()
    entries = {*manifest.read_text(errors="replace").splitlines()}
    return {path.name for path in folder.iterdir() if path.is_file() and _entry(path) in entries}


def _entry(path: Path) -> str:
    return f"{path.name}\t{path.stat().st_size}"
