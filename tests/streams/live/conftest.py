from contextlib import ExitStack

import pytest

from tests.services.local import NotInstalled
from tests.streams.live.deployment import QUICK, Deployment
from tests.traces import missing


@pytest.fixture
def own():
    """Starts a server that belongs to this test alone, to be broken at will."""
    with ExitStack() as stack:

        def start(server):
            try:
                return stack.enter_context(server)
            except NotInstalled as error:
                missing(str(error))

        yield start


@pytest.fixture
def deploy(own, prefix, tmp_path):
    made = []

    def deploy(services, **settings):
        made.append(own(Deployment(services, f"{prefix}-{len(made)}", tmp_path, **QUICK | settings)))
        return made[-1]

    yield deploy
    for deployment in made:
        print(*(worker.log() for worker in deployment.workers), sep="\n")  # shown if the test failed


@pytest.fixture
def live(deploy, services):
    return deploy(services)
