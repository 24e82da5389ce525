"""The `sojourn` command."""

import argparse
import gc
import os
import sys
from collections.abc import Callable

from sojourn.cli import evaluate, live, replay, serve, simulate, train
from sojourn.infra.errors import SojournError


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import, and only this needs it

        print(f"sojourn {version('sojourn')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sojourn",
        description="Gaps, hidden venues and homes from check-in feeds.",
        epilog="Every setting is also a variable: --all-gaps is SOJOURN_ALL_GAPS.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(name: str, run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        return command

    for module in (simulate, replay, evaluate, train, live, serve):
        module.register(add_command)
    return parser


def main(argv: list[str] | None = None) -> int:
    # Our matrices are small, and OpenBLAS's idle threads would spin on cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = build_parser().parse_args(argv)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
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
