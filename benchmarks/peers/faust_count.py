"""A plain Faust agent that only counts visits in Redis. Prints its CPU seconds for each event."""

import os
import sys
import tempfile
import time

import faust
import redis.asyncio

kafka, redis_url, topic, events = *sys.argv[1:4], int(sys.argv[4])
WARM_UP = events // 10

app = faust.App(f"{topic}.faust", broker=f"kafka://{kafka}", datadir=tempfile.gettempdir(), web_enabled=False)
counts = redis.asyncio.from_url(redis_url)


@app.agent(app.topic(topic, value_serializer="json"))
async def count(checkins):
    async for seen, checkin in checkins.enumerate(1):
        await counts.hincrby(f"{topic}:faust:{checkin['venue_id']}", checkin["user_id"], 1)
        if seen == WARM_UP:
            began = time.process_time()
        if seen == events:
            cost = (time.process_time() - began) / (events - WARM_UP)
            print(f"\n{cost}", file=sys.__stdout__, flush=True)  # on a line apart from Faust's spinner
            os._exit(0)


faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
