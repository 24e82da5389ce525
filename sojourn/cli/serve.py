"""`sojourn serve`."""

import argparse

from sojourn.cli.flags import AddCommand, add_settings, read_settings
from sojourn.infra.settings import PageSettings, ServerSettings, ServiceSettings


def register(add_command: AddCommand) -> None:
    parser = add_command("serve", serve)
    for settings in (ServerSettings, PageSettings, ServiceSettings):
        add_settings(parser, settings)


def serve(arguments: argparse.Namespace) -> None:
    """Serve the live page and the HTTP API."""
    import asyncio

    from sojourn.web.server import running

    services, server = read_settings(arguments, ServiceSettings), read_settings(arguments, ServerSettings)
    asyncio.run(running.serve(services, server, read_settings(arguments, PageSettings)))
