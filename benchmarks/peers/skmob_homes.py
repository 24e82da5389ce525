"""Print the seconds that scikit-mobility's `home_location` takes on a trace that is already in memory."""

import sys
import time

import pandas as pd
from skmob import TrajDataFrame
from skmob.measures.individual import home_location

frame = pd.read_csv(sys.argv[1], usecols=["user_id", "timestamp", "lat", "lon", "utc_offset_minutes"])
frame["timestamp"] = pd.to_datetime(frame["timestamp"]).dt.tz_localize(None)
frame["timestamp"] += pd.to_timedelta(frame.pop("utc_offset_minutes"), unit="min")
trace = TrajDataFrame(frame, latitude="lat", longitude="lon", datetime="timestamp", user_id="user_id")

start = time.perf_counter()
homes = home_location(trace, show_progress=False)
print(time.perf_counter() - start)
assert len(homes) == frame["user_id"].nunique()
