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
    assert {each.label for each in points} == {None}
    assert sorted(each.quality for each in points)[:2] == ["bad", "good"]


def test_a_classifiers_stretch_shows_an_excursion_over_the_limit(database):
    usual = {"model": "m", "detail": False, "time": 0, "version": 1, "quality": "good", "bias": 0}
    rows = [{**usual, "published": at, "label": label} for at, label in enumerate(["under", "over", "under"])]
    with database.write() as connection:
        models.next_number(connection, "m")
        connection.execute(estimates.insert(), rows)
        assert [each.label for each in trend(connection, "m", 0, 100, 2).points] == ["over"]
