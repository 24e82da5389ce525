"""`sojourn serve`."""

import click

from sojourn.cli.flags import Command
from sojourn.infra.settings import PageSettings, ServerSettings, ServiceSettings


@click.command(cls=Command)
def serve(server: ServerSettings, page: PageSettings, services: ServiceSettings) -> None:
    """Serve the live page and the HTTP API."""
    import asyncio

    from sojourn.web.server import running

    asyncio.run(running.serve(services, server, page))
