"""Durations and dates as people type them."""

import json
import time
from datetime import datetime, timedelta, timezone

import pytest
from harness import ckscope, run
from synthetic import EPOCH, SECOND, Trace

ZONE = {"TZ": "CET-1"}
CET = timezone(timedelta(hours=1))
MOMENT = datetime(2025, 1, 31, 14, 5, tzinfo=CET)
MIDNIGHT = MOMENT.replace(hour=0, minute=0)


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    """Its one operation lies ahead, so that any past time selects it."""
    trace = Trace()
    trace.now = time.time_ns() - EPOCH + 86400 * SECOND
    trace.operation("lock", trace.process(100))
    return trace.write(tmp_path_factory.mktemp("spool"))


def since(spool, *words):
    found = json.loads(ckscope("report", *words, spool, "--json", env=ZONE).stdout)
    return datetime.fromtimestamp(found["selection"]["since_unix_ns"] / 1e9, CET)


@pytest.mark.parametrize(
    "text",
    "2025-01-31 14:05|2025-01-31T14:05:00|2025-01-31t13:05z|2025-01-31T15:05:00.000+02:00|"
    "2025-01-31 08:05 -0500|2025-01-31 14:05:00 CET|2025-01-31 13:05 UTC| 2025/1/31  14:05 |"
    "31.01.2025 14:05|31/01/2025 14:05|1/31/2025 2:05 PM|31 Jan 2025 14:05|2025-01-31 15:05 GMT+2|"
    "January 31st, 2025 at 2:05pm|Fri Jan 31 14:05:00 CET 2025|Fri, 31 Jan 2025 13:05:00 GMT|"
    "@1738328700|1738328700|1738328700000".split("|"),
)
def test_spellings_of_one_moment(spool, text):
    assert since(spool, "--since", text) == MOMENT


@pytest.mark.parametrize("zone", ["MSK", "WIB", "WITA", "ChST"])
def test_what_date_prints_in_any_zone(spool, zone):
    text = f"Fri Jan 31 16:05:00 {zone} 2025"
    done = ckscope("report", spool, "--json", "--since", text, env={"TZ": f"{zone}-3"})
    assert json.loads(done.stdout)["selection"]["since_unix_ns"] // SECOND == MOMENT.timestamp()


@pytest.mark.parametrize("rule", ["CET-1CEST,M3.5.0,M10.5.0/3", "IST-1GMT0,M10.5.0,M3.5.0/1"])
@pytest.mark.parametrize("minute", [-90, -30, 30, 90])
def test_what_date_prints_in_the_hour_that_autumn_repeats(spool, rule, minute):
    """The second rule is Ireland's, whose standard time is that of summer."""
    seconds = int(datetime(2025, 10, 26, 1, tzinfo=timezone.utc).timestamp()) + 60 * minute
    text = run("date", f"--date=@{seconds}", env={"TZ": rule, "LC_ALL": "C"}).stdout
    done = ckscope("report", spool, "--json", "--since", text, env={"TZ": rule})
    assert json.loads(done.stdout)["selection"]["since_unix_ns"] == seconds * SECOND


def test_without_its_zone_a_time_of_the_repeated_hour_is_the_later_one(spool):
    berlin = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    done = ckscope("report", spool, "--json", "--since", "2025-10-26 02:30", env=berlin)
    later = datetime(2025, 10, 26, 2, 30, tzinfo=CET)
    assert json.loads(done.stdout)["selection"]["since_unix_ns"] // SECOND == later.timestamp()


@pytest.mark.parametrize("text", ["2025-01-31", "20250131", "31-Jan-2025", "jan. 31 2025"])
def test_a_day_begins_at_local_midnight(spool, text):
    assert since(spool, "--since", text) == MIDNIGHT


@pytest.mark.parametrize(
    "words",
    [["--since", text] for text in ("90m", "1.5H", "1h30m", "-90min", "1 hour and 30 minutes ago")]
    + [["--since", "90", "minutes", "ago"], ["--last", "90m"], ["--last", "90", "min"]],
)
def test_ages(spool, words):
    before = datetime.now(CET)
    found = since(spool, *words) + timedelta(minutes=90)
    assert before - timedelta(seconds=1) <= found <= datetime.now(CET) + timedelta(seconds=1)


def test_the_shell_may_split_a_date_from_its_time(spool):
    assert since(spool, "--since", "2025-01-31", "14:05") == MOMENT


@pytest.mark.parametrize(
    "text, layout, expected, least_days, most_days",
    [
        ("today", "%H:%M", "00:00", 0, 1),
        ("Yesterday 23:59", "%H:%M", "23:59", 0, 1.001),
        ("yesterday", "%H:%M", "00:00", 1, 2),
        ("11pm", "%H:%M", "23:00", 0, 1),
        ("monday", "%a %H:%M", "Mon 00:00", 0, 7),
        ("Dec 31", "%m-%d", "12-31", 0, 366),
    ],
)
def test_what_is_left_out_makes_it_the_latest(spool, text, layout, expected, least_days, most_days):
    before = datetime.now(CET)
    found = since(spool, "--since", text)
    assert found.strftime(layout) == expected
    assert before - timedelta(most_days) <= found <= datetime.now(CET) - timedelta(least_days)


@pytest.mark.parametrize(
    "option, text, cause",
    [
        ("--since", "01/02/2025", "either way round"),
        ("--since", "2025-02-30", "no such day"),
        ("--since", "2025-01-31 25:00", "no such day or time"),
        ("--since", "2025-01-31 14:05 PST", "not the local zone"),
        *[("--since", text, "such as 2h") for text in ("", "5", "soon", "1,5h", "9999-01-01")],
        *[("--last", text, "from 1 up") for text in ("", "0", "-1", "1.5", "all", "9" * 30)],
        *[("--max", text, "such as 500ms") for text in ("", "0", "-1s", "1,5s", "1m30", "nan")],
    ],
)
def test_refusals_name_the_cause(spool, option, text, cause):
    done = ckscope("report", spool, f"{option}={text}", status=2, env=ZONE)
    assert cause in done.stderr and done.stderr.count("\n") == 1
