from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from monitor.mqtt import fill_topic
from monitor.mqtt.topics import TopicPattern, disjoint, overlap, pattern_problem

TOPICS = ["/".join(levels) for depth in range(1, 5) for levels in product("abc", repeat=depth)]
filters = st.builds(
    lambda levels, rest: "/".join(levels + rest) or "#",
    st.lists(st.sampled_from("ab+"), max_size=3),
    st.sampled_from([[], ["#"]]),
)


def matched(topic_filter):
    return {topic for topic in TOPICS if topic_matches_sub(topic_filter, topic)}


@given(filters, filters)
def test_matching_and_overlap_agree_with_paho(first, second):
    pattern = TopicPattern(first)
    assert {topic for topic in TOPICS if pattern.match(topic) is not None} == matched(first)
    assert overlap(first, second) == bool(matched(first) & matched(second))


@given(st.lists(filters, max_size=5))
def test_subscriptions_cover_every_topic_once(wanted):
    covered = [topic for one in disjoint(wanted) for topic in matched(one)]
    assert len(covered) == len(set(covered))
    assert set(covered) >= set().union(*map(matched, wanted))


@given(st.text(), st.text())
def test_any_name_stays_within_its_level(asset, signal):
    topic = fill_topic("plant/{asset}/{signal}", asset, signal)
    assert TopicPattern("plant/{asset}/{signal}").match(topic) == {"asset": asset, "signal": signal}
    assert not {"+", "#", "\0"} & set(topic)


def test_placeholders_may_repeat_or_be_part_of_a_level():
    pattern = TopicPattern("site/{asset}/line-{asset}/{signal}.pv")
    assert pattern.filter == "site/+/+/+"
    assert pattern.match("site/north/line-2/flow.pv") == {"asset": "north/2", "signal": "flow"}
    assert pattern.match("site/north/line-2/flow.sp") is None


@pytest.mark.parametrize("pattern", ["", "a/#/b", "a+/b", "a/{line}", "{asset}{signal}", "$share/g/a", "a\0"])
def test_faulty_patterns_are_refused(pattern):
    assert pattern_problem(pattern)
