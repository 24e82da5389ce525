"""Quix Streams doing only a stateful count for each user. Prints its CPU seconds for each event."""

import sys
import tempfile
import time

from quixstreams import Application

kafka, topic, events = *sys.argv[1:3], int(sys.argv[3])
WARM_UP = events // 10
seen, marks = 0, []


def count(_checkin, state):
    global seen
    state.set("count", state.get("count", 0) + 1)
    seen += 1
    if seen in (WARM_UP, events):
        marks.append(time.process_time())
    if seen == events:
        app.stop()


with tempfile.TemporaryDirectory() as folder:
    app = Application(kafka, consumer_group=f"{topic}.quix", auto_offset_reset="earliest", state_dir=folder)
    app.dataframe(app.topic(topic)).update(count, stateful=True)
    app.run()
print((marks[1] - marks[0]) / (events - WARM_UP))
