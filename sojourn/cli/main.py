"""The `sojourn` command."""

import gc
import os
import sys

import click
from click.shell_completion import shell_complete

from sojourn.cli import evaluate, live, replay, serve, simulate, train
from sojourn.infra.errors import SojournError

_COMPLETE = "_SOJOURN_COMPLETE"  # a shell sets it to ask for completions


@click.group(
    "sojourn",
    commands=[
        simulate.demo,
        simulate.simulate,
        replay.replay,
        evaluate.run,
        train.train,
        live.worker,
        live.feed,
        live.tail,
        live.status,
        live.forget,
        serve.serve,
    ],
    epilog="Every setting is also a variable: --all-gaps is SOJOURN_ALL_GAPS.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="sojourn", message="sojourn %(version)s")
def cli() -> None:
    """Gaps, hidden venues and homes from check-in feeds."""


def main(argv: list[str] | None = None) -> int:
    """Returns the exit status. click's own `main` would give 1 for both an interrupt and a closed pipe."""
    if instruction := os.environ.get(_COMPLETE):
        return shell_complete(cli, {}, "sojourn", _COMPLETE, instruction)
    # Our matrices are small, and OpenBLAS's idle threads would spin on cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with cli.make_context("sojourn", list(sys.argv[1:] if argv is None else argv)) as context:
            cli.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:  # after --help or --version
        return done.exit_code
    except click.UsageError as error:
        error.show()
        return error.exit_code
    except BrokenPipeError:  # as under `head`
        _discard_output()
        return 141
    except OSError as error:  # as when the output goes to a full disk
        print(f"sojourn: {error}", file=sys.stderr)
        _discard_output()
        return 1
    except SojournError as error:
        print(f"sojourn: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # or the interpreter would search the libraries for garbage on its way out
    return 0


def _discard_output() -> None:
    """Or Python would fail again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
