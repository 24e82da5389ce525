"""The arguments of every command that reads check-in files."""

import argparse
import os

from msgspec.structs import asdict

from sojourn.cli.flags import add_settings, read_settings
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import InputFlags, InputSettings


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="check-ins as CSV, TSV, JSON, GeoJSON, Parquet, GPX or a workbook; - is standard input",
    )
    parser.add_argument(
        "--column",
        action="append",
        metavar="FIELD=NAME",
        help="the column that holds a field, such as user_id=member; may be repeated",
    )
    add_settings(parser, InputFlags)


def read_inputs(arguments: argparse.Namespace) -> tuple[list[str], InputSettings]:
    columns = {}
    for choice in arguments.column or filter(None, os.environ.get("SOJOURN_COLUMN", "").split(",")):
        field, _, name = choice.partition("=")
        if not name:
            raise SojournError(f"--column: expected FIELD=NAME, such as user_id=member, not {choice!r}")
        columns[field.strip()] = name.strip()
    return arguments.files, InputSettings(**asdict(read_settings(arguments, InputFlags)), columns=columns)
