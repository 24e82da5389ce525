"""Settings as click options.

Where a command's parameter is annotated with a settings struct, the command gets a flag and a variable
for each field, and is called with the struct.
"""

import inspect
import re
from collections.abc import Callable
from itertools import groupby
from typing import Any, get_args, get_origin

import click
import msgspec
from msgspec.structs import FieldInfo

from sojourn.infra.errors import SojournError
from sojourn.infra.settings import PATH

# It completes file names and checks nothing, since whoever opens the file says more about what is wrong.
ANY_PATH = click.Path(readable=False)


class Assignment(click.ParamType):
    """`FIELD=NAME`. A variable holds several, separated by commas."""

    name = "FIELD=NAME"

    def split_envvar_value(self, rv: str) -> list[str]:
        return list(filter(None, rv.split(",")))

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        field, _, name = value.partition("=")
        if not name:
            raise SojournError(f"--column: expected FIELD=NAME, such as user_id=member, not {value!r}")
        return [field.strip(), name.strip()]


class Setting(click.Option):
    """One field of a settings struct, which has the default and the limits."""

    def __init__(self, settings: type[msgspec.Struct], field: FieldInfo) -> None:
        self.heading = (settings.__doc__ or "").splitlines()[0].rstrip(".")
        self.field = field
        kind, meta = get_args(field.type)
        repeated = get_origin(kind) is dict
        word = field.name.removesuffix("s") if repeated else field.name
        flag = word.replace("_", "-")
        form: dict[str, Any] = {"type": str, "metavar": word.split("_")[-1].upper()}
        if kind is bool:
            form = {}
        elif repeated:
            form = {"type": Assignment(), "multiple": True}
        elif choices := [choice for choice in get_args(kind) if isinstance(choice, str)]:
            form = {"type": click.Choice(choices)}
        elif _holds(kind, float):
            form["type"] = float  # msgspec reads only JSON's spellings, and not .5
        elif meta.extra == PATH:
            form["type"] = ANY_PATH
        unstated = field.default in (None, False, "", msgspec.NODEFAULT)
        super().__init__(
            [f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}", field.name],
            envvar=f"SOJOURN_{word.upper()}",
            default=None,
            help=meta.description + ("" if unstated else f" (default: {field.default})"),
            **form,
        )

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        """None if the variable is meant for something else."""
        value = super().resolve_envvar_value(ctx) or ""
        # Kubernetes sets SOJOURN_PORT=tcp://ADDRESS in every pod once there is a service named sojourn.
        is_service_link = self.field.name.endswith("port") and re.match(r"(tcp|udp|sctp)://", value)
        # SOJOURN_VENUES is a number for `simulate`, and a file for the commands that read.
        is_for_others = self.field.name == "venues" and value.isdigit() != _holds(self.field.type, int)
        return None if is_service_link or is_for_others else value or None

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        """A bad value is named with its source, and a bad variable is no error of usage."""
        if value is None:
            return None
        is_variable = ctx.get_parameter_source(self.field.name) is click.core.ParameterSource.ENVIRONMENT
        try:
            value = super().type_cast_value(ctx, value)
        except click.BadParameter:
            if not is_variable:
                raise
        try:
            return msgspec.convert(dict(value) if self.multiple else value, self.field.type, strict=False)
        except msgspec.ValidationError as error:
            raise SojournError(f"{self.envvar if is_variable else self.opts[0]}: {error}") from None


class Command(click.Command):
    def __init__(self, name: str, callback: Callable[..., None], **attributes: Any) -> None:
        super().__init__(name, callback=callback, **attributes)
        self.short_help = self.help
        self._structs: dict[str, type[msgspec.Struct]] = {
            parameter: kind
            for parameter, kind in inspect.get_annotations(callback).items()
            if isinstance(kind, type) and msgspec.Struct in kind.__mro__
        }
        for kind in self._structs.values():
            self.params += [Setting(kind, field) for field in msgspec.structs.fields(kind)]

    def invoke(self, ctx: click.Context) -> Any:
        structs = {}
        for parameter, kind in self._structs.items():
            given = {name: ctx.params.pop(name) for name in kind.__struct_fields__}
            structs[parameter] = kind(**{name: value for name, value in given.items() if value is not None})
        ctx.params |= structs
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The options of each struct go under a heading of their own."""
        options = sorted(self.get_params(ctx), key=lambda option: isinstance(option, Setting))
        for heading, group in groupby(options, lambda option: getattr(option, "heading", "Options")):
            with formatter.section(heading):
                formatter.write_dl([record for option in group if (record := option.get_help_record(ctx))])


def _holds(kind: object, number: type) -> bool:
    return kind is number or any(_holds(part, number) for part in get_args(kind))
