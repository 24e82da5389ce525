"""Whole output records, for tests that write to the output topics themselves."""


def gap_record(gap_id, user_id, closed):
    end = {"venue_id": "work", "timestamp": closed, "lat": 48.85, "lon": 2.35}
    return {
        "id": gap_id,
        "user_id": user_id,
        "from": end | {"venue_id": "home", "timestamp": "2020-01-01T00:00:00Z"},
        "to": end,
        "expected_seconds": 600,
        "probability": 0.8,
        "alert": True,
        "status": "open",
        "model": "fused-default",
    }


def prediction_record(gap_id, user_id):
    venue = {
        "venue_id": "café",
        "lat": 48.86,
        "lon": 2.34,
        "score": 1.0,
        "reason": "near",
        "probability": 0.5,
    }
    return {"gap_id": gap_id, "user_id": user_id, "venues": [venue], "unseen": [], "model": "fused-default"}
