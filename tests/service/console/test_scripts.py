"""The console's number, time and trend functions, run in the browser."""

import pytest

from tests.service.console.conftest import Visit


@pytest.fixture(scope="module")
def run(browser, service):
    """`run("lib/format", "number(1)")` evaluates a call to a module's function, in Berlin."""
    page = Visit(browser.new_context(timezone_id="Europe/Berlin"), service.url).open("/health")
    return lambda module, call: page.evaluate(f"import('/console/{module}.js').then((its) => its.{call})")


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("number(0.0777760)", "0.0778"),
        ("number(1234567.8)", "1\u202f234\u202f568"),
        ("number(-1234)", "−1234"),
        ("number(3.2e-12)", "3.20e−12"),
        ("number(null)", "–"),
        ("number(0)", "0"),
        ("fixed(-0.00001, 2)", "0.00"),
        ("signed(0.00001, 2)", "0.00"),
        ("signed(0.5, 2)", "+0.50"),
        ("exact(0.0793)", "0.0793"),
        ("exact(0.00002)", "0.00002"),
        ("exact(1e-10)", "1e−10"),
        ("exact(1000)", "1000"),
        ("exact(0.1 + 0.2)", "0.3"),
        ("typedNumber('0,043')", "0.043"),
        ("typedNumber('<0,002')", "<0.002"),
        ("typedNumber('1 000')", "1000"),
        ("typedNumber('>12\u202f345,678')", ">12345.678"),
        ("typedNumber('1 5')", "1 5"),
        ("typedNumber('12,5')", "12.5"),
        ("typedNumber('1,250')", "1,250"),  # 1.25 or 1250: it goes as typed, and the service refuses it
    ],
)
def test_numbers(run, call, text):
    assert run("lib/format", call) == text


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("wallClock('2025-01-01T23:30:00Z')", "2025-01-02 00:30:00"),
        ("wallClock('2025-07-01T12:00:00Z')", "2025-07-01 14:00:00"),
        ("wallClock('2025-07-01T12:00:00Z', '+05:30')", "2025-07-01 17:30:00"),
        ("wallClock('2025-07-01T12:00:00Z', 'UTC-5')", "2025-07-01 07:00:00"),
        ("withLocalTimes('At 2025-07-01 12:00 UTC.')", "At 2025-07-01 14:00."),
        (
            "withLocalTimes('2025-01-01T12:00:00+02:00, 2025-01-01 12:00')",
            "2025-01-01 11:00, 2025-01-01 12:00",
        ),
        ("typedInstant('2025-10-26T03:30')", "2025-10-26T02:30:00.000Z"),
    ],
)
def test_times(run, call, text):
    assert run("lib/time", call) == text


@pytest.mark.parametrize("typed", ["2025-03-30T02:30", "2025-10-26T02:30"])
def test_a_time_that_the_clocks_skipped_or_showed_twice_is_refused(run, typed):
    with pytest.raises(Exception, match="The clocks of Europe/Berlin changed"):
        run("lib/time", f"typedInstant('{typed}')")


def test_a_text_of_the_services_names_no_field_and_no_time_in_utc(run):
    text = "Since 2025-07-01 12:00 UTC. Give `lab_delay` or `codes=keep`."

    assert run("parts/layout", f"prose('{text}')") == [
        "Since 2025-07-01 14:00. Give “Lab delay” or “Codes” as “keep”."
    ]


def test_the_trend_keeps_peaks_and_is_never_drawn_across_a_silence_or_a_bad_spell(run):
    def point(minute, least, most, quality="good"):
        bounds = "" if least is None else f"least: {least}, most: {most}"
        return f"{{time: '1970-01-01T00:{minute:02}:00Z', quality: '{quality}', {bounds}}}"

    points = [point(0, 1, 1), point(1, 2, 9), point(20, 3, 3), point(21, None, None, "bad"), point(40, 4, 4)]
    timed = f"its.timed({{step: 60, points: [{', '.join(points)}]}}, 41 * 60000)"
    lines = run("parts/history", f"runsOf({timed}).map((run) => its.cornersOf(run))")

    assert [[(each["at"] / 60000, each["y"]) for each in line] for line in lines] == [
        [(0, 1), (1, 2), (1.5, 9), (2, 9)],
        [(20, 3), (21, 3)],
        [(40, 4), (41, 4)],
    ]
    assert run("parts/history", f"spellsOf({timed})") == [
        {"quality": "bad", "at": 21 * 60000, "until": 40 * 60000}
    ]


def test_a_reading_is_late_once_it_is_far_older_than_the_feed_lets_them_become(run):
    ages = [5, 5.1, 5.2, 15, 25]
    times = f"{ages}.map((age) => new Date(Date.now() - 1000 * age).toISOString())"
    texts = f"(write) => {times}.map((time) => write(time, []).textContent)"
    shown = run("parts/faceplate", f"readingAge && ({texts})(its.readingAge())")

    assert [text.endswith("late") for text in shown] == [False, False, False, False, True]
