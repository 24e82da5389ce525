import uuid
from contextlib import ExitStack

import pytest

from tests.services import running_services
from tests.services.local import NotInstalled
from tests.traces import missing


@pytest.fixture(scope="session")
def services():
    """Kafka and Redis, shared by every test. Each test keeps to its own `prefix`."""
    with ExitStack() as stack:
        try:
            running = stack.enter_context(running_services())
        except NotInstalled as error:
            missing(str(error))
        yield running


@pytest.fixture
def prefix():
    return f"test-{uuid.uuid4().hex[:8]}"
