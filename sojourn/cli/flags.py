"""Turns a settings struct into flags, and flags and variables back into the struct."""

import argparse
import os
import re
from collections.abc import Callable
from configparser import ConfigParser
from typing import Any, TypeVar, get_args

import msgspec

from sojourn.infra.errors import SojournError

Settings = TypeVar("Settings", bound=msgspec.Struct)
# Adds a command, given its name and the function that runs it, whose docstring is its help.
AddCommand = Callable[[str, Callable[[argparse.Namespace], None]], argparse.ArgumentParser]


def add_settings(parser: argparse.ArgumentParser, settings: type[msgspec.Struct]) -> None:
    group = parser.add_argument_group((settings.__doc__ or "").splitlines()[0].rstrip("."))
    for field in msgspec.structs.fields(settings):
        kind, meta = get_args(field.type)
        default = "" if field.default in (None, False, "") else f" (default: {field.default})"
        choices = [choice for choice in get_args(kind) if isinstance(choice, str)]
        form: dict[str, Any] = (
            {"choices": choices} if choices else {"metavar": field.name.split("_")[-1].upper()}
        )
        if kind is bool:
            form = {"action": argparse.BooleanOptionalAction}
        elif _holds(kind, float):
            form["type"] = float  # msgspec reads only JSON's spellings, and not .5
        group.add_argument(_flag(field.name), help=meta.description + default, **form)


def read_settings(arguments: argparse.Namespace, settings: type[Settings]) -> Settings:
    """A flag wins over its variable, and a variable over the default."""
    values = {}
    for field in msgspec.structs.fields(settings):
        source, given = _flag(field.name), getattr(arguments, field.name)
        if given is None:
            source = f"SOJOURN_{field.name.upper()}"
            given = _variable(source, field.type)
            if given and isinstance(field.default, bool):
                given = ConfigParser.BOOLEAN_STATES.get(given.lower(), given)
        if given is not None:
            try:
                values[field.name] = msgspec.convert(given, field.type, strict=False)
            except msgspec.ValidationError as error:
                raise SojournError(f"{source}: {error}") from None
    return settings(**values)


def _variable(name: str, kind: object) -> Any:
    """None if it is empty, or is meant for something else."""
    value = os.environ.get(name, "")
    # Kubernetes sets SOJOURN_PORT=tcp://ADDRESS in every pod once there is a service named sojourn.
    is_service_link = name.endswith("_PORT") and re.match(r"(tcp|udp|sctp)://", value)
    # SOJOURN_VENUES is a number for `simulate`, and a file for the commands that read.
    is_for_others = name == "SOJOURN_VENUES" and value.isdigit() != _holds(kind, int)
    return None if is_service_link or is_for_others else value or None


def _holds(kind: object, number: type) -> bool:
    return kind is number or any(_holds(part, number) for part in get_args(kind))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
