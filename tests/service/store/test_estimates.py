from softassay.store import estimates, models
from softassay.store.estimates import Entry


def test_a_backlog_keeps_each_minute_of_a_slow_feed_but_not_another_process_s_copy(database):
    def entry(published):
        return Entry("m", published, False, 0.0, 1, "good", 1.0, 0.5, 2.0, 0.0, None, None)

    with database.write() as connection:
        models.next_number(connection, "m")
        estimates.add(connection, [entry(60.0), entry(120.0), entry(180.0)])
        estimates.add(connection, [entry(181.0)])
        logged = estimates.entries(connection, "m", 0, 1000, detail=True)
    assert [each.published for each in logged] == [60, 120, 180]
