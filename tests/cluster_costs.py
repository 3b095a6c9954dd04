"""Measures the costs that docs/cluster.md quotes, as CPU time. Run it as root, with a scratch GRIDFORK_HOME."""

import pickle
import time
from contextlib import closing

import cloudpickle
import psutil
from clusters import ADDRESS, cluster
from games import scenario

import gridfork
from gridfork.branching_env.core import connection
from gridfork.branching_env.core.executor import Run
from gridfork.branching_env.core.rewards import score
from gridfork.branching_env.powertac import rebuild, shipping
from gridfork.branching_env.store import cache

TIMESLOT, HORIZON, REPEATS = 480, 24, 500


def cpu_s():
    """Of this process and all below it."""
    me = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (me, *me.children(recursive=True)))


def each_ms(work):
    start = time.process_time()
    for _ in range(REPEATS):
        work()
    return (time.process_time() - start) * 1000 / REPEATS


with gridfork.Game.start(scenario(), engine="criu") as game:
    game.run_to(TIMESLOT)
    snapshot = game.snapshot()
stage = snapshot._stage
print("recipe, bytes:", len(cloudpickle.dumps(shipping.recipe_of(snapshot))))
print("files, bytes:", sum(map(len, stage.record.files().values())))

start = cpu_s()
with closing(rebuild.rebuild(stage, snapshot._history, policies=stage.policies())) as live:
    lease = cache.scratch()
    live.freeze(lease.folder)
    print(f"rebuild and freeze, s: {cpu_s() - start:.1f}")
print("snapshot, bytes:", cache.size_bytes(lease.folder))

run = Run(0, "me", [gridfork.Buy(delivery=TIMESLOT + 13, mwh=20)], HORIZON)
trace = run.play(snapshot, lambda: None)
data, request = pickle.dumps(trace, 5), gridfork.Request(broker="me", actions={"buy": run.moves}, horizon=HORIZON)
print("trace, bytes:", len(data))
print(f"unpickling a trace, ms: {each_ms(lambda: pickle.loads(data)):.2f}")
print(f"scoring it, ms: {each_ms(lambda: score(trace, trace, request, snapshot.brokers, TIMESLOT)):.2f}")


class Canned:
    """A recipe and origin whose branches cost the node nothing, so that the caller's own work is all there is."""

    def is_kept(self):
        return True

    def open(self, files):
        return self

    def play(self, origin, tick):
        return pickle.loads(data)

    horizon, moves = HORIZON, run.moves


with cluster(1):
    connection.connect(ADDRESS)
    from gridfork.branching_env.core.cluster import Cluster

    pack = shipping._packer(stage.scenario.folder)
    with Cluster(Canned(), {}, pack, lambda: None) as executor:
        traces = executor.play(snapshot, [Canned()] * (REPEATS + 1), lambda: None)
        next(traces)
        print(f"a branch through Ray, unpickling included, ms: {each_ms(lambda: next(traces)):.2f}")
