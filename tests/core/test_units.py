import pytest

from monitor.units import parse_duration, parse_rate


@pytest.mark.parametrize(
    ("text", "seconds"), [("3min", 180), ("1.5 Hours", 5400), ("20", 20), ("250ms", 0.25)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(("text", "per_day"), [("1/day", 1), ("2 / 8h", 6), ("7/week", 1), ("4/2 days", 2)])
def test_rates(text, per_day):
    assert parse_rate(text) == per_day


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_duration, "soon"), (parse_duration, "-1s"), (parse_rate, "0/day"), (parse_rate, "3")],
)
def test_a_mistake_shows_how_to_write_it(parse, text):
    with pytest.raises(ValueError, match="write it like"):
        parse(text)
