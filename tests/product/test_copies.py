"""New recorded games made of old ones."""

import homes
import pytest
from games import WARM

import gridfork
from gridfork.branching_env.store import catalog


def test_a_copy_plays_on_by_itself_once_its_origin_is_gone(source, digests, own_home):
    origin = gridfork.Game.open(homes.copy(source, until=WARM + 10))
    with pytest.raises(gridfork.InputError, match="timeslot: should be from 360 to 418"):
        origin.copy(WARM + 11)
    with origin.copy(WARM + 2) as copy:
        catalog.delete(origin.id)
        assert catalog.show(copy.id).snapshots == (WARM,)
        assert catalog.show(copy.id).origin == catalog.Origin(origin.id, WARM + 2)
        copy.run(3)
    assert gridfork.Game.open(copy.id).digest == digests[WARM + 5]


def test_a_branch_can_be_kept_as_a_game(snapshot):
    with snapshot.branch(trial=1) as branch:
        branch.apply("me", [gridfork.Buy(delivery=WARM + 9, mwh=20)])
        branch.run(3)
        with branch.copy() as kept:
            assert kept.id != branch.id
            assert kept.data.summary().equals(branch.data.summary())
            assert not kept.is_running
            assert kept.worth == branch.worth  # which replays its own timeslots, and checks their digests
    catalog.delete(kept.id)
