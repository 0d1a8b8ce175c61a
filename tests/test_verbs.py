"""What an action's words say of how it moves."""

from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerund.descriptors.background.verbs import Manner, Pace, manner_of, opposites_among

LINES = files("gerund.descriptors.background").joinpath("verbs.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("pace", "actions"),
    [
        (Pace.QUICK, ["falling", "a man falls", "Someone fell over", "fighting", "a fight"]),
        (Pace.RUNNING, ["running", "runs", "a child ran away", "person running"]),
        (Pace.QUICK_IN_PLACE, ["running on a treadmill", "jumping on the spot"]),
        (Pace.HELD, ["sitting", "reading a book", "doing yoga", "sleeping"]),
        (Pace.IN_PLACE, ["sitting down", "sat down", "stands up", "waving both hands"]),
        (Pace.UNKNOWN, ["cooking", "an open door", "open water swimming", "falling asleep", ""]),
        (Pace.UNKNOWN, ["putting on make-up", "puts on some lipstick", "turning wood on a lathe"]),
    ],
)
def test_any_form_of_a_verb_gives_its_pace(pace, actions):
    assert [(manner_of(each) or Manner()).pace for each in actions] == [pace] * len(actions)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("sitting down", "standing up"),
        ("opening the fridge", "closes the fridge"),
        ("entering the shop", "leaving the shop"),
        ("picking a parcel up", "putting down a parcel"),
        ("putting on a hat", "taking a hat off"),
    ],
)
def test_an_action_and_its_reverse_have_the_same_states_in_the_other_order(one, other):
    before, after = manner_of(one).states

    assert manner_of(other).states == (after, before) != (before, after)


def test_the_states_name_the_thing_that_the_user_named():
    assert manner_of("opening the {0} gate").states == ("the 0 gate, closed", "the 0 gate, open")


def test_no_verb_of_the_list_is_hidden_by_another():
    pace = None
    for line in filter(None, (each for each in LINES if not each.startswith("#"))):
        if line.startswith("["):
            pace = Pace(line.strip("[]"))
            continue
        verbs = line.partition(":")[0].split(";")
        assert {verb: manner_of(verb).pace for verb in verbs} == dict.fromkeys(verbs, pace)


def test_opposites_are_told_by_a_prefix_or_a_particle():
    actions = [
        *("locking a bike", "unlocking a bike", "inflating it", "deflating it"),
        *("rolling up a mat", "rolling down a mat", "unlocking a door", "rolling out a mat"),
    ]

    assert sorted(opposites_among(actions)) == [(0, 1), (1, 0), (2, 3), (3, 2), (4, 5), (5, 4)]


WORDS = st.sampled_from(["sitting", "down", "up", "a", "opening", "un", "untying", "tying", "{}"])


@given(st.lists(st.lists(WORDS | st.text(max_size=6), max_size=4).map(" ".join), max_size=6))
def test_any_words_are_read_and_opposites_come_both_ways_round(actions):
    pairs = {*opposites_among(actions)}

    assert pairs == {(b, a) for a, b in pairs if a != b}
    assert [*map(manner_of, actions)] == [manner_of(f" {each}!") for each in actions]
