"""The threshold rules, against a plain model."""

from hypothesis import given
from hypothesis import strategies as st

from ainbox import InvalidValueError
from ainbox._ballots import record, rules
from ainbox._ballots.model import MOTION
from ainbox._core.system import clock

from support.ballots import LONG_AGO


class PlainMotion:
    def __init__(self, size, quorum, required):
        self.seats, self.quorum, self.required = size * [None], quorum, required
        self.status = "open"

    def vote(self, seat, choice):
        if self.status != "open" or seat >= len(self.seats):
            return False
        self.seats[seat] = choice
        yes, no = self.seats.count("yes"), self.seats.count("no")
        if yes >= self.required and yes + no >= self.quorum:
            self.status = "accepted"
        elif len(self.seats) - no < self.required:
            self.status = "rejected"
        return True


@st.composite
def meetings(draw):
    size = draw(st.integers(1, 6))
    threshold = st.integers(1, size)
    votes = st.tuples(st.integers(0, size), st.sampled_from(["yes", "no"]))  # The last seat is an outsider's.
    return size, draw(threshold), draw(threshold), draw(st.lists(votes, min_size=size, max_size=20))


@given(meetings())
def test_a_motion_ends_when_and_as_the_model_does(meeting):
    size, quorum, required, votes = meeting
    model = PlainMotion(size, quorum, required)
    terms = {"scope": "s", "blocking": True, "quorum": quorum, "required_yes": required}
    common = {"kind": "motion", "id": "m", "created_by": "0", "created_at": LONG_AGO, "order": 1}
    voters = {"title": "t", "description": "", "participants": [str(seat) for seat in range(size)]}
    ballot = record.read_definition(MOTION, "m", common | terms | voters)
    for seat, choice in votes:
        try:
            voted = rules.with_vote(ballot, {"voter": str(seat), "vote": choice, "voted_at": LONG_AGO})
        except InvalidValueError:
            assert not model.vote(seat, choice)
        else:
            assert model.vote(seat, choice)
            ballot = record.read(MOTION, "m", record.stored(rules.concluded(voted, clock.now())))
        assert ballot.status == model.status
        assert ballot.counts == {choice: model.seats.count(choice) for choice in ("yes", "no")}
        assert ballot.remaining_voters or not ballot.is_open
