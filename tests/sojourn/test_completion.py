import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sojourn.cli.main import main

# Each loads the completions as the docs say, and prints those for `sojourn replay --thr`.
SCRIPTS = {
    "bash": """eval "$(_SOJOURN_COMPLETE=bash_source sojourn)"
        COMP_WORDS=(sojourn replay --thr) COMP_CWORD=2; _sojourn_completion sojourn; echo $COMPREPLY""",
    "zsh": """autoload compinit; compinit -D -u; eval "$(_SOJOURN_COMPLETE=zsh_source sojourn)"
        _describe() { print -- $completions_with_descriptions; }
        words=(sojourn replay --thr) CURRENT=3; $_comps[sojourn]; true""",
    "fish": "_SOJOURN_COMPLETE=fish_source sojourn | source; complete -C 'sojourn replay --thr'",
}


@pytest.mark.parametrize("shell", [shell for shell in SCRIPTS if shell == "bash" or shutil.which(shell)])
def test_an_installed_shell_completes_a_flag(shell, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(tmp_path)}
    assert subprocess.check_output([shell, "-c", SCRIPTS[shell]], env=environment).startswith(b"--threshold")


@pytest.mark.parametrize("shell", SCRIPTS)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rep", "replay"),
        ("worker --no-all", "--no-all-gaps"),
        ("replay --format pa", "parquet"),
        ("tail pre", "predictions"),
        ("replay tra", "file"),
        ("replay --top 0 --friends fr", "file"),
    ],
)
def test_commands_flags_choices_and_files_are_offered(monkeypatch, capsys, shell, typed, offered):
    words = typed.split()
    monkeypatch.setenv("_SOJOURN_COMPLETE", f"{shell}_complete")
    monkeypatch.setenv("COMP_WORDS", f"sojourn {typed}")
    monkeypatch.setenv("COMP_CWORD", words[-1] if shell == "fish" else str(len(words)))
    assert main([]) == 0
    assert offered in capsys.readouterr().out.replace(",", " ").split()
