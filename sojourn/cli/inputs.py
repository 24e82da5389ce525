"""The argument of every command that reads check-in files."""

import click

from sojourn.cli.flags import ANY_PATH

FILES_HELP = (
    "Each FILE has check-ins as CSV, TSV, JSON, GeoJSON, Parquet, GPX or a workbook; - is standard input."
)

files_argument = click.argument("files", nargs=-1, required=True, type=ANY_PATH, metavar="FILE...")
