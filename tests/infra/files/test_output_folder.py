from pathlib import Path

import pytest

from sojourn.infra.errors import SojournError
from sojourn.infra.files.output_folder import create, output_folder


def write(folder, files, owner="replay", then=None):
    with output_folder(folder, list(files), owner) as staging:
        for name, text in files.items():
            with create(staging / name) as file:
                file.write(text.encode())
        if then:
            raise then


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if not path.name.endswith("-files")}


def test_results_are_for_their_owner_alone(tmp_path):
    write(tmp_path / "out", {"homes": "1"})
    assert [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")] == [0, 0, 0]


def test_a_run_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, {"homes": "old", "homes.csv": "old"})
    write(tmp_path, {"scores": "kept"}, owner="evaluate")
    (tmp_path / "gaps.csv").write_text("mine")
    write(tmp_path, {"homes": "new"})
    assert contents(tmp_path) == {"homes": "new", "scores": "kept", "gaps.csv": "mine"}


def test_a_file_of_the_same_name_that_is_not_ours_stops_the_run(tmp_path):
    (tmp_path / "homes.csv").write_text("the truth")
    with pytest.raises(SojournError, match="csv was not written by sojourn replay"):
        write(tmp_path, {"homes.csv": "new"})
    assert contents(tmp_path) == {"homes.csv": "the truth"}


def test_a_result_that_has_been_edited_is_neither_replaced_nor_removed(tmp_path):
    write(tmp_path, {"homes": "old", "homes.csv": "old"})
    (tmp_path / "homes.csv").write_text("old, with notes")
    with pytest.raises(SojournError, match="has been edited"):
        write(tmp_path, {"homes": "new", "homes.csv": "new"})
    write(tmp_path, {"homes": "new"})
    assert contents(tmp_path) == {"homes": "new", "homes.csv": "old, with notes"}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "thesis").write_text("mine")
    (tmp_path / "out" / ".sojourn-replay-files").write_text(f"../thesis\t4\n{tmp_path / 'thesis'}\t4\n")
    write(tmp_path / "out", {"homes": "new"})
    assert (tmp_path / "thesis").read_text() == "mine"


def test_a_full_disk_leaves_earlier_results_and_no_new_folder(tmp_path):
    write(tmp_path, {"homes": "old"})
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(SojournError, match="No space left"):
            write(folder, {"homes": "new"}, then=OSError(28, "No space left on device"))
    assert contents(tmp_path) == {"homes": "old"}


@pytest.mark.parametrize("moves", range(6))
def test_an_interrupt_at_any_step_of_the_swap_puts_the_earlier_results_back(tmp_path, monkeypatch, moves):
    write(tmp_path, {"gaps": "old", "homes": "old"})
    rename, steps = Path.rename, iter(range(100))

    def interrupted(source, target):
        rename(source, target)
        if next(steps) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"gaps": "new", "homes": "new"})
    assert contents(tmp_path) == {"gaps": "old", "homes": "old"}
    write(tmp_path, {"homes": "newer"})
    assert contents(tmp_path) == {"homes": "newer"}
