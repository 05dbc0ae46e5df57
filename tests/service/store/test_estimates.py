import pytest

from softassay.schemas.pages import Paging
from softassay.store import estimates, history, models
from softassay.store.estimates import Entry
from tests.service.harness import POSTGRES_URL


def test_a_backlog_keeps_each_minute_of_a_slow_feed_but_not_another_process_s_copy(database):
    def entry(published):
        return Entry("m", published, False, 0.0, 1, "good", 1.0, 0.5, 2.0, 0.0, None, None)

    with database.write() as connection:
        models.next_number(connection, "m")
        estimates.add(connection, [entry(60.0), entry(120.0), entry(180.0)])
        estimates.add(connection, [entry(181.0)])
        logged = estimates.entries(connection, "m", 0, 1000, detail=True)
    assert [each.published for each in logged] == [60, 120, 180]


def test_a_label_of_any_kind_is_logged_and_read_back(database):
    labels = [0, 1, 2.5, True, "1", "over"]
    with database.write() as connection:
        models.next_number(connection, "m")
        for at, label in enumerate(labels):
            estimates.add(
                connection, [Entry("m", at, False, at, 1, "good", None, None, None, 0, label, None)]
            )
        logged = history.listing(connection, history.LogQuery("m", "", 0, 10), Paging()).items
    assert [repr(each.value) for each in logged] == list(map(repr, labels))


@pytest.mark.skipif(not POSTGRES_URL, reason="It needs a Postgres server")
def test_looking_for_expired_details_does_not_read_the_whole_log(database, monkeypatch):
    monkeypatch.setattr(estimates, "_PAGE", 50)
    with database.write() as connection:
        models.next_number(connection, "m")
        connection.exec_driver_sql(
            "INSERT INTO estimates (model, published, detail, time, version, quality, bias) "
            "SELECT 'm', at, at > 45000, at, 1, 'good', 0 FROM generate_series(1, 50000) AS at"
        )
        connection.exec_driver_sql("ANALYZE estimates")
        assert estimates.expire(connection, 45000, detail=True) == 0
        scanned = "SELECT seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'estimates'"
        assert connection.exec_driver_sql(scanned).scalar() < 50
