from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.agent.silence import spoken, spoken_so_far
from relay.jobs import heartbeat, phrases
from relay.people import zones
from relay.settings import Settings
from sidecar.errors import RefusedError

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def firings(text, now, zone, count=1):
    when, times = phrases.parse_whole(text, now := at(now), zone), []
    while len(times) < count and (now := when.next(now, zone)):
        times.append(f"{datetime.fromtimestamp(now, UTC):%Y-%m-%d %H:%M}")
    return times


def test_a_cron_line_is_in_its_persons_zone():
    assert firings("30 8 * * *", "2027-01-04 12:00", ZoneInfo("America/Los_Angeles")) == ["2027-01-04 16:30"]


@pytest.mark.parametrize("text", ["2027-04-01 09:00", "2027-04-01T09:00:00", "1 April 09:00", "on April 1st at 9am"])
def test_a_date_beyond_the_change_of_clocks_gets_that_days_offset(text):
    assert firings(text, "2027-01-04 12:00", ZoneInfo("America/New_York")) == ["2027-04-01 13:00"]
    assert firings(f"{text} america/new_york", "2027-01-04 12:00", BERLIN) == ["2027-04-01 13:00"]


@pytest.mark.parametrize(
    ("text", "first", "rest"),
    [
        ("in 20m call mum", "01-04 12:20", "call mum"),
        ("In 1 hour and 30 minutes: tea", "01-04 13:30", "tea"),
        ("in 1h30m tea", "01-04 13:30", "tea"),
        ("in an hour, stretch", "01-04 13:00", "stretch"),
        ("in 2 days at 9 dentist", "01-06 08:00", "dentist"),
        ("in 5 minutes a sandwich", "01-04 12:05", "a sandwich"),
        ("in 5 min 2 socks", "01-04 12:05", "2 socks"),
        ("at 9 bins", "01-05 08:00", "bins"),
        ("6:30 pm  cook\nrice", "01-04 17:30", "cook\nrice"),
        ("12am sleep", "01-04 23:00", "sleep"),
        ("tomorrow at noon lunch", "01-05 11:00", "lunch"),
        ("at 9 tomorrow run", "01-05 08:00", "run"),
        ("Monday 9:00 plan", "01-11 08:00", "plan"),
        ("friday at 17.45 may I go", "01-08 16:45", "may I go"),
        ("29 Feb 10:00 leap", "02-29 09:00", "leap"),
        ("every weekday 8:30 news", "01-05 07:30", "news"),
        ("every sat and sun at 10 walk", "01-09 09:00", "walk"),
        ("at 7am every day pills", "01-05 06:00", "pills"),
        ("daily 22:00 lock up", "01-04 21:00", "lock up"),
        ("at 6 p.m. cook", "01-04 17:00", "cook"),
        ("in 5 min a day off", "01-04 12:05", "a day off"),
        ("at 9: tomorrow is bin day", "01-05 08:00", "tomorrow is bin day"),
        ("at 9 the dentist", "01-05 08:00", "the dentist"),
        ("every hour drink", "01-04 13:00", "drink"),
        ("every 2 days at 9:00 water", "01-05 08:00", "water"),
        ("cron 0 9 1 * * pay 2 bills", "02-01 08:00", "pay 2 bills"),
        ("*/15 9-17 * * MON-FRI look", "01-04 12:15", "look"),
    ],
)
def test_times_are_read_as_people_type_them(text, first, rest):
    when, left = phrases.parse(text, now := at("2027-01-04 12:00"), BERLIN)
    assert (f"{datetime.fromtimestamp(when.next(now, BERLIN), UTC):%m-%d %H:%M}", left) == (first, rest)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2027-04-01T09:00-05:00", "Name the zone"),
        ("2027-04-01T13:00:00Z", "Name the zone"),
        ("tomorrow 9:00 EST call", "Name the zone"),
        ("tomorrow 9am PST call", "Name the zone"),
        ("tomorrow 9:00 UTC+2 call", "Name the zone"),
        ("9:00 Europe/Atlantis", "not a time zone"),
        ("01/02/2027 9:00", "cannot read"),
        ("tomorrow at 3 dentist", "3am or 3pm"),
        ("tomorrow call", "cannot read"),
        ("every day water the plants", "time of day"),
        ("today 9:00", "has passed"),
        ("2027-02-30 9:00", "no such date"),
        ("25:00", "not a time of day"),
        ("every 5 seconds", "once a minute"),
        ("0 9 31 2 *", "cron line is wrong"),
        ("in 0 minutes", "between a second"),
        ("in 999999999 weeks", "fifty years"),
    ],
)
def test_a_time_that_is_wrong_or_unclear_is_refused_with_its_cause(text, cause):
    with pytest.raises(RefusedError, match=cause):
        phrases.parse(text, at("2027-01-04 12:00"), BERLIN)


HALF_READ = """at 8 tonight|at 7 in the evening|at 9 this friday|at 9am on the 15th|at 9 in 3 days|at 9am 3rd of March
at 9 every 2 days|at 9am every month|every day at 9am and 9pm|at 9 every monday to friday|every 2 weeks on monday at 9
in an hour and a half|at 12 midnight|tomorrow 9am pst|after 5 pm|at 9:00 on 01/02
at 9 next friday|at 9 call Ann tomorrow"""


@pytest.mark.parametrize("text", HALF_READ.replace("\n", "|").split("|"))
def test_half_of_a_time_is_never_taken_for_the_whole(text):
    with pytest.raises(RefusedError, match="only part"):
        phrases.parse(text, at("2027-01-04 12:00"), BERLIN)


@pytest.mark.parametrize("text", ["mondays at 9", "at 9 on mondays", "at 9am on weekdays"])
def test_a_day_in_the_plural_repeats(text):
    assert "2027-01-18 08:00" in firings(text, "2027-01-04 12:00", BERLIN, 10)


def test_a_short_interval_stays_even_after_the_clocks_have_changed():
    when, times = phrases.parse_whole("every hour", at("2027-01-04 08:00"), BERLIN), [at("2027-04-10 00:00")]
    for _ in range(48):
        times.append(when.next(times[-1], BERLIN))
    assert {later - earlier for earlier, later in pairwise(times)} == {3600}


def test_a_daily_task_runs_once_on_the_days_when_the_clocks_change():
    assert firings("30 2 * * *", "2027-03-27 12:00", BERLIN, 2) == ["2027-03-28 01:00", "2027-03-29 00:30"]
    assert firings("30 2 * * *", "2027-10-30 12:00", BERLIN, 2) == ["2027-10-31 00:30", "2027-11-01 01:30"]
    assert firings("30 2 * * *", "2027-10-31 01:10", BERLIN) == ["2027-11-01 01:30"]
    assert firings("every 2 days at 9", "2027-03-27 06:00", BERLIN, 2) == ["2027-03-27 08:00", "2027-03-29 07:00"]


@given(
    st.sampled_from(["every 7 minutes", "every 1 day at 2:30", "every 2 weeks", "30 2 * * *", "*/20 * * * *"]),
    st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "UTC"]).map(ZoneInfo),
    st.integers(int(at("2027-01-01")), int(at("2029-01-01"))),
    st.integers(0, 400 * 86_400),
)
def test_a_repeating_task_always_moves_on_however_long_the_relay_was_down(text, zone, made, down):
    when, times = phrases.parse_whole(text, made, zone), [made + down]
    for _ in range(4):
        times.append(when.next(times[-1], zone))
    assert all(0 < later - earlier <= 15 * 86_400 for earlier, later in pairwise(times))


WORDS = "in at every on 1 9 31 2027 9:00 pm d h may mon * */0 , - after 0001-01-01 9999-12-31 ٣ ²"


@given(st.lists(st.sampled_from(WORDS.split())))
def test_any_words_give_a_time_or_a_refusal(words):
    try:
        when, _ = phrases.parse(" ".join(words), now := at("2027-01-04 12:00"), BERLIN)
    except RefusedError:
        return
    assert str(when) and (when.kind == "after" or when.next(now, BERLIN) > now)


def test_a_zone_is_found_by_its_city_and_never_by_an_offset():
    assert [zones.named(each).key for each in ("new york", "EUROPE/BERLIN", "utc")] == [
        "America/New_York",
        "Europe/Berlin",
        "UTC",
    ]
    for typed in ("+2", "EST", "Etc/GMT+2", "../../etc/passwd"):
        with pytest.raises(RefusedError, match="not a time zone"):
            zones.named(typed)


def test_quiet_hours_span_midnight_in_the_persons_zone():
    quiet = [
        heartbeat.is_quiet(at(f"2027-01-04 {each}"), BERLIN, Settings())
        for each in ("20:59", "21:00", "06:59", "07:00")
    ]
    assert quiet == [False, True, True, False]
    assert not heartbeat.is_quiet(at("2027-01-04 00:00"), ZoneInfo("UTC"), Settings(quiet_hours="off"))


@given(st.sampled_from(["NO_REPLY", "**NO_REPLY**", " NO_REPLY.\n", "HEARTBEAT_OK"]), st.sampled_from(["", "Hi.\n"]))
def test_no_piece_of_the_silence_marker_is_ever_shown(marker, before):
    assert {spoken_so_far(before + marker[:end]) for end in range(len(marker) + 1)} == {before.strip()}
    assert spoken(before + marker) == before.strip()
    assert spoken(text := "Write NO_REPLY to say nothing.") == text
