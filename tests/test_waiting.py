"""Named to run late, so that the other tests have done most of its waiting."""

import time

from games import WARM


def test_a_snapshot_outlasts_the_brokers_two_minute_timeout(snapshot, digests, played_at):
    time.sleep(max(0, played_at + 125 - time.monotonic()))
    with snapshot.branch() as late:
        late.run(3)
        assert late.digest == digests[WARM + 3]
