from softassay.store import models
from softassay.store.live_schema import estimates
from softassay.store.trend import trend


def test_a_thinned_trend_keeps_a_lone_peak_and_a_lone_bad_estimate(database):
    start, usual = (
        1.7e9,
        {"model": "m", "detail": False, "time": 0, "version": 1, "quality": "good", "bias": 0},
    )
    rows = [
        {**usual, "published": start + 60 * at, "value": 1.0, "lower": 0.5, "upper": 2.0}
        for at in range(1000)
    ]
    rows[333] |= {"value": 50.0, "upper": 70.0}
    rows[777] |= {"value": None, "lower": None, "upper": None, "quality": "bad"}
    with database.write() as connection:
        models.next_number(connection, "m")
        connection.execute(estimates.insert(), rows)
        points = trend(connection, "m", start, start + 60_000, 20).points
    assert 19 <= len(points) <= 20
    assert [(each.least, each.most, each.upper) for each in points if each.most > 1] == [(1, 50, 70)]
    assert sorted(each.quality for each in points)[:2] == ["bad", "good"]
