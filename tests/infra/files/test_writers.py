import json

import polars as pl
import pytest

from sojourn.infra.files.writers import open_writer


@pytest.mark.parametrize(
    ("start", "end", "shape", "coordinates"),
    [
        ([179, 10], [-177, 14], "MultiLineString", [[[179, 10], [180, 11]], [[-180, 11], [-177, 14]]]),
        ([-177, 14], [179, 10], "MultiLineString", [[[-177, 14], [-180, 11]], [[180, 11], [179, 10]]]),
        ([180, 1], [-180, 2], "MultiLineString", [[[180, 1], [180, 1]], [[-180, 1], [-180, 2]]]),
        ([-80, 1], [80, 2], "LineString", [[-80, 1], [80, 2]]),
        ([0, 1], [0, 1], "LineString", [[0, 1], [0, 1]]),
    ],
)
def test_a_gap_in_geojson_goes_the_short_way(tmp_path, start, end, shape, coordinates):
    ends = {
        name: [{"lon": float(lon), "lat": float(lat)}] for name, (lon, lat) in (("from", start), ("to", end))
    }
    with open_writer(tmp_path / "gaps.geojson") as write:
        write(pl.DataFrame(ends))
    [feature] = json.loads((tmp_path / "gaps.geojson").read_text())["features"]
    assert feature["geometry"] == {"type": shape, "coordinates": coordinates}
