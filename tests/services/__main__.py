"""Start Kafka and Redis on loopback, print their settings, and stop both on SIGTERM."""

import signal
import sys
from contextlib import suppress

from tests.services import new_services
from tests.services.local import NotInstalled

signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    with suppress(KeyboardInterrupt), new_services() as services:
        print(*(f"{name}={value}" for name, value in services.environment().items()), sep="\n", flush=True)
        signal.pause()
except NotInstalled as error:
    sys.exit(str(error))
