"""How long a user's page and the API's reads take, over HTTP, with a million check-ins in Redis."""

import argparse
import sys
import time
import uuid
from datetime import datetime

import numpy as np

from benchmarks.harness import print_table
from sojourn.simulation import simulate
from tests.services import running_services
from tests.services.waiting import wait_until
from tests.sojourn.web.serving import running, serving

POST_SIZE = 5000
TARGET_MS = 50
USER_ROUTES = ["/page/user", "/v1/trajectory", "/v1/gaps", "/v1/home", "/v1/exposure"]


def load(site, checkins, environment):
    """Post the trace, and run a worker until a refit has seen all of it."""
    for batch in checkins.rename({"time": "timestamp"}).iter_slices(POST_SIZE):
        site.client.post("/v1/checkins", content=batch.write_json()).raise_for_status()

    def refitted():
        overview = site.get("/page/overview")
        totals = overview["totals"]
        return f"-{len(checkins)}-" in overview["model"] and totals["homes"] == totals["users"]

    with running("worker", "--refit-seconds=5", environment=environment):
        wait_until(refitted, "the last refit", seconds=900)
    # Once anybody has been forgotten, each read first checks that Redis has erased them.
    site.client.delete("/v1/user", params={"user_id": "nobody"}).raise_for_status()


def latencies(site, path, queries):
    """The median, the 99th percentile and the worst, in milliseconds."""
    seconds = []
    for query in queries:
        start = time.perf_counter()
        site.client.get(path, params=query).raise_for_status()
        seconds.append(time.perf_counter() - start)
    return (1000 * np.percentile(seconds, [50, 99, 100])).tolist()


def with_a_gap_open(site, user_id):
    """The query of a user's page that also ranks their latest gap. Other routes ignore `gap`."""
    gaps = site.get("/v1/gaps", user_id=user_id, limit=1)["items"]
    end = int(datetime.fromisoformat(gaps[0]["to"]["timestamp"]).timestamp()) if gaps else -1
    return {"user_id": user_id, "gap": end}


def measure(site, checkins, requests):
    """Ids are drawn by check-in, so busy users and venues, which cost the most, come up the most."""
    drawn = checkins.sample(requests, with_replacement=True, seed=0)
    users, venues = drawn.select("user_id").to_dicts(), drawn.select("venue_id").to_dicts()
    users = [with_a_gap_open(site, **user) for user in users]
    user, its_checkins = checkins["user_id"].value_counts(sort=True).row(0)
    venue, visitors = checkins.unique(["user_id", "venue_id"])["venue_id"].value_counts(sort=True).row(0)
    return [
        *((path, *latencies(site, path, users)) for path in USER_ROUTES),
        ("/v1/venue", *latencies(site, "/v1/venue", venues)),
        *((path, *latencies(site, path, [{}] * requests)) for path in ("/v1/alerts", "/page/overview")),
        (
            f"/page/user, the busiest ({its_checkins:,} check-ins)",
            *latencies(site, "/page/user", [with_a_gap_open(site, user)] * requests),
        ),
        (
            f"/v1/venue, the most popular ({visitors:,} visitors)",
            *latencies(site, "/v1/venue", [{"venue_id": venue}] * requests),
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkins", type=int, default=1_000_000)
    parser.add_argument("--requests", type=int, default=500, help="to each route, one at a time")
    arguments = parser.parse_args()
    checkins = (
        simulate(arguments.checkins).checkins().unique(["user_id", "time", "venue_id"], maintain_order=True)
    )

    with running_services() as services:
        environment = services.environment() | {"SOJOURN_PREFIX": f"api-{uuid.uuid4().hex[:8]}"}
        with serving(environment) as site:
            load(site, checkins, environment)
            rows = measure(site, checkins, arguments.requests)
    print_table(
        f"Reads with {len(checkins):,} check-ins stored", ["Route", "Median ms", "p99 ms", "Worst ms"], rows
    )
    if slow := [route for route, _, p99, _ in rows if p99 >= TARGET_MS]:
        sys.exit(f"over {TARGET_MS} ms at the 99th percentile: {'; '.join(slow)}")


if __name__ == "__main__":
    main()
