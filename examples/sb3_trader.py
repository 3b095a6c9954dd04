"""Stable-Baselines3's PPO on the task of `gridfork train policy`, saved so that `gridfork compare` can judge it.

python examples/sb3_trader.py FOLDER --seed 1 --timeslots 8000
"""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from gridfork.agents.learned import Framing
from gridfork.agents.learning.actor import FILE, Actor, outputs_for
from gridfork.agents.learning.settings import network_for
from gridfork.agents.networks import Model
from gridfork.branching_env.powertac.duel import duel, lasting
from gridfork.workflows.training import Course

EPISODE = 336
DEFAULTS = {
    "seed": 0,
    "timeslots": 8000,
    "games": 2,
    "steps": 24,
    "rate": 0.001,
    "trace": 0.7,
    "spread": 0.3,
    "epochs": 5,
    "actions": "covered",
}


def as_actor(ppo: PPO, framing: Framing) -> Actor:
    network = network_for("dense", ppo.observation_space.shape[0], ppo.action_space.shape[0])
    weights = dict(Model.new(network, np.random.default_rng(0)).weights)
    hidden = ppo.policy.mlp_extractor.policy_net
    for name, layer in {"shared.0": hidden[0], "shared.1": hidden[2], "output": ppo.policy.action_net}.items():
        weights[f"{name}.kernel"] = layer.weight.detach().numpy().T.copy()
        weights[f"{name}.bias"] = layer.bias.detach().numpy().copy()
    return Actor(Model.of(network, weights), outputs_for(ppo.action_space)[1], framing.model_dump())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in DEFAULTS.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)

    course = Course(games=given.games, scenario=lasting(duel("thesis"), EPISODE + 1))
    framing = Framing(observation="informed", actions=given.actions)
    env = VecNormalize(course.environment(framing, given.seed, api="sb3"), norm_obs=False, gamma=1.0)
    try:
        ppo = PPO(
            "MlpPolicy",
            env,
            learning_rate=lambda left: given.rate * max(left, 0.01),
            n_steps=given.steps,
            batch_size=given.steps * env.num_envs // 4,
            n_epochs=given.epochs,
            gamma=1.0,
            gae_lambda=given.trace,
            policy_kwargs={"net_arch": [32, 32], "log_std_init": math.log(given.spread)},
            seed=given.seed,
        )
        ppo.learn(given.timeslots * env.num_envs)
    finally:
        env.close()
    as_actor(ppo, framing).save(given.folder / FILE)


if __name__ == "__main__":
    main()
