"""Each method on a small problem whose best play is known."""

from functools import partial

import numpy as np
import pytest
from toy_envs import LEVELS, Stocking, regret

from gridfork import InputError
from gridfork.agents.learning import slopes
from gridfork.agents.learning.actor import Actor
from gridfork.agents.learning.exploration import EpsilonGreedy, Gaussian, Mirrored
from gridfork.agents.learning.journal import Journal
from gridfork.agents.learning.loop import train
from gridfork.agents.learning.replay import Replay
from gridfork.agents.learning.rollout import Worker
from gridfork.agents.learning.settings import DDPG, DQN, PPO, PolicyGradient
from gridfork.agents.networks import Model, Network, Stream
from gridfork.agents.trainable import Descent

QUICK = {"timeslots": 400, "steps": 8, "rate": 0.01, "epochs": 4, "anneal": True}
WIDE = Network(streams=(Stream(inputs=3),), layers=(64, 64), outputs=len(LEVELS), dueling=True)
VALUES = {"timeslots": 800, "rate": 0.005, "target_every": 20, "anneal": True, "network": WIDE}
SLOPES = {"timeslots": 400, "steps": 8, "updates": 40, "batch": 64, "anneal": True, "rate": 0.005}
Discrete = partial(Stocking, discrete=True)


def buyer(share):
    """Buys this share of what is wanted."""
    model = Model.new(Network(streams=(Stream(inputs=3),), outputs=1), np.random.default_rng(0))
    model.weights["output.kernel"][:, 0] = share, 0, 0
    return Actor(model, ((-1, 1),))


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (Discrete, PPO(**QUICK, network="batchnorm")),
        (partial(Stocking, length=13), PolicyGradient(**QUICK, network="lstm")),
        (Discrete, DQN(**VALUES, priority=0.6)),
        (Stocking, DDPG(**SLOPES)),
    ],
)
def test_a_linear_learner_finds_the_optimum(env, settings):
    assert regret(train(env, settings).actor) < 0.02


def test_branching_ppo_learns_through_noise_that_defeats_as_many_linear_timeslots():
    env = partial(Stocking, noise=20)
    plain, branched = train(env, PPO(**QUICK)), train(env, PPO(**QUICK, branches=2, horizon=6))
    assert plain.timeslots == branched.timeslots
    assert regret(branched.actor) < 0.06 < 0.15 < regret(plain.actor)


def test_branching_ddpg_learns_through_noise_that_defeats_as_many_linear_timeslots():
    env = partial(Stocking, noise=20)
    plain, branched = train(env, DDPG(**SLOPES)), train(env, DDPG(**SLOPES, branches=2, horizon=6, contrast=1000))
    assert plain.timeslots == branched.timeslots
    assert regret(branched.actor) < 0.06 < 0.15 < regret(plain.actor)


def test_branching_dqn_comes_near_the_optimum_through_noise():
    assert regret(train(partial(Discrete, noise=5), DQN(**VALUES, loss="mse", branches=5, horizon=2)).actor) < 0.15


def test_siblings_try_different_actions_from_one_state_and_all_are_counted():
    actor = Actor(Model.new(WIDE, np.random.default_rng(0)), None)
    worker = Worker(partial(Discrete, noise=1), DQN(branches=5, horizon=1, steps=3), 0)
    experience, timeslots = worker.gather(EpsilonGreedy(actor, 0), 0, True)
    assert timeslots == 15
    assert (np.sort(experience.choices, axis=2) == np.arange(5)).all()
    assert (experience.choices[0, :, 0] == actor(experience.observations[0, :, 0])).all()
    assert (experience.observations == experience.observations[:, :, :1]).all()
    assert (experience.observations[1:, :, 0] == experience.following[:-1, :, 0]).all()
    assert (experience.rewards[0] == experience.rewards[0, :, :1]).all() and experience.rewards[0].std() > 0.5


def test_a_sibling_whose_game_ends_with_a_round_is_branched_anew():
    class Fatal(Stocking):
        @property
        def over(self):
            return self._state.held[0] < 0

    worker, explorer = Worker(Fatal, DDPG(branches=2, steps=1), 0), Mirrored(buyer(0), 0.2)
    rounds = [worker.gather(explorer, number, number == 0)[0] for number in range(12)]
    assert any(each.following[0, 0, 1, 1] < 0 for each in rounds[:-1])
    assert all((each.observations[0, 0, :, 1] >= 0).all() for each in rounds)


@pytest.mark.parametrize("branches", [1, 2])
def test_the_effect_is_measured_against_the_rule_on_the_same_future(branches):
    worker = Worker(partial(Stocking, noise=100), PPO(effect=True, steps=2, branches=branches), 0)
    experience, timeslots = worker.gather(Gaussian(buyer(1), np.zeros(1)), 0, True)
    wanted = experience.observations[0, :, 0, 0]
    assert timeslots == 2 * (branches + 1)
    np.testing.assert_allclose(experience.rewards.sum(axis=0)[:, 0], (wanted / 2) ** 2, atol=1e-4)


def test_a_student_follows_its_teacher_and_then_passes_it(tmp_path):
    teacher = buyer(0.4)
    trained = train(Stocking, PPO(**QUICK, pull=20, fade=0.5), tmp_path, teacher=teacher, keep_every=80)
    assert regret(Actor.load(tmp_path / "policy-80.npz")) == pytest.approx(regret(teacher), abs=0.03)
    assert regret(trained.actor) < regret(teacher) / 5
    assert trained.history[0]["pull"] == 20 and trained.history[-1]["pull"] == 0


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (Stocking, PPO(timeslots=96, steps=4, episode=8, epochs=1, branches=2, workers=2, anneal=True)),
        (Discrete, DQN(timeslots=40, episode=8, priority=0.6, capacity=100, target_every=3)),
        (Stocking, DDPG(timeslots=96, steps=4, episode=8, updates=60, batch=16, branches=2, network="batchnorm")),
    ],
)
def test_an_interrupted_run_resumes_to_the_same_policy(env, settings, tmp_path):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    train(env, settings, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(env, settings, tmp_path / "broken", progress=interrupt)
    with pytest.raises(InputError, match="holds a policy already"):
        train(env, settings, tmp_path / "broken")
    with pytest.raises(InputError, match="seed: the run began with 0"):
        train(env, settings.model_copy(update={"seed": 1}), tmp_path / "broken", resume=True)
    counts = []
    train(env, settings, tmp_path / "broken", resume=True, progress=lambda done, _: counts.append(done))
    assert counts[0] > 0
    assert (tmp_path / "broken/policy.npz").read_bytes() == (tmp_path / "whole/policy.npz").read_bytes()


def test_a_run_stopped_after_its_last_checkpoint_still_gets_its_policy(tmp_path):
    settings = PPO(timeslots=4, steps=4, epochs=1)
    train(Stocking, settings, tmp_path)
    whole = (policy := tmp_path / "policy.npz").read_bytes()
    policy.unlink()
    train(Stocking, settings, tmp_path, resume=True)
    assert policy.read_bytes() == whole


def test_tensorboard_reads_the_history(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    trained = train(Stocking, PPO(timeslots=8, steps=4, epochs=1), tmp_path)
    events = EventAccumulator(str(tmp_path / "logs")).Reload().Tensors("reward")
    assert [each.step for each in events] == [4, 8]
    assert make_ndarray(events[1].tensor_proto) == pytest.approx(trained.history[1]["reward"])


def test_a_run_refuses_what_cannot_work(tmp_path):
    with pytest.raises(InputError, match="DQN needs discrete actions"):
        train(Stocking, DQN())
    with pytest.raises(InputError, match="DDPG needs continuous actions"):
        train(Discrete, DDPG())
    with pytest.raises(InputError, match="teacher: has 3 inputs and 1 outputs, but this task needs 3 and 5"):
        train(Discrete, DQN(), teacher=buyer(1))
    with pytest.raises(InputError, match="no checkpoint"):
        train(Stocking, PPO(), tmp_path, resume=True)
    with Journal(tmp_path, resume=False), pytest.raises(InputError, match="another run"):
        train(Stocking, PPO(), tmp_path)


@pytest.fixture
def without_xla(monkeypatch):
    """For tests of when the actor moves, which would spend most of their time compiling."""
    monkeypatch.setattr(slopes, "Descent", lambda *arguments, xla: Descent(*arguments))


class Daily(Stocking):
    """A step takes a day, as with tariffs."""

    def _count(self, timeslots):
        super()._count(24 * timeslots)


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        pytest.param(Stocking, DDPG(timeslots=48), id="one round"),
        pytest.param(Stocking, DDPG(timeslots=48, updates=1), id="one update"),
        pytest.param(Daily, DDPG(timeslots=192, steps=4, batch=16), id="two rounds of days"),
        pytest.param(Stocking, DDPG(timeslots=8, steps=1, updates=10), id="a batch only at the end"),
        pytest.param(Stocking, DDPG(timeslots=2, steps=1), id="no batch"),
        pytest.param(Discrete, DQN(timeslots=2, steps=1, priority=0.6), id="no batch of DQN"),
    ],
)
def test_a_short_run_already_moves_its_actor(env, settings, without_xla):
    start = buyer(0).model if isinstance(settings, DDPG) else Model.new(WIDE, np.random.default_rng(0))
    trained = train(env, settings, start=start).actor.model
    assert (trained.weights["output.kernel"] != start.weights["output.kernel"]).any()


def test_ddpg_trains_alike_however_many_timeslots_a_step_takes(without_xla):
    hourly, daily = (
        train(env, DDPG(timeslots=16 * each, steps=4, updates=10, batch=16)).actor.model.fingerprint
        for env, each in ((Stocking, 1), (Daily, 24))
    )
    assert hourly == daily


def test_a_capacity_too_large_for_a_checkpoint_is_refused_unless_it_is_the_default():
    wide = [np.ones((3, 10_000), np.float32)]
    with pytest.raises(InputError, match="capacity: should be at most"):
        Replay(500_000, 0).add(wide)
    replay = Replay(500_000, 0, shrinks=True)
    replay.add(wide)
    assert len(replay) == 3


def test_replay_keeps_the_newest_and_draws_by_priority():
    replay, rng = Replay(300, priority=1), np.random.default_rng(0)
    replay.add([np.arange(200)])
    replay.add([np.arange(200, 400)])
    replay.rank(np.arange(300), np.where(np.arange(300) == 299, 299.0, 1.0))
    _, [drawn], weights = replay.draw(20_000, rng, correction=1)
    assert set(drawn) == set(range(100, 400))
    assert (drawn == 299).mean() == pytest.approx(0.5, abs=0.02)
    assert weights[drawn == 299] == pytest.approx(1 / 299, rel=0.01)
