"""Stable-Baselines3 runs in processes of its own, which keeps PyTorch apart from TensorFlow."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_with_sb3.py"

BANDIT = """
import sys, gridfork
from gymnasium.wrappers import ClipReward
from stable_baselines3 import DQN
from stable_baselines3.common.env_checker import check_env

task = {"actions": "bandit", "observation": "compact", "reward": "prediction"}
env = gridfork.make_env("offline", games=sys.argv[1], broker="me", **task)
check_env(env)
# A miss is divided by the need, which can be tiny, and one such reward can upset the whole network.
model = DQN("MlpPolicy", ClipReward(env, -1, 0), gamma=0, learning_rate=0.01, seed=0).learn(800)
observation, _ = env.reset(seed=1)
arms = []
for _ in range(24):
    arms.append(model.predict(observation, deterministic=True)[0])
    observation = env.step(arms[-1])[0]
print(sum(arms))
"""


def python(*arguments):
    alone = {**os.environ, "OMP_NUM_THREADS": "1"}  # PyTorch's threads spin while they wait for a busy core
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=alone)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_example_trains_on_all_open_deliveries_and_plays_a_seat(criu):
    output = python(EXAMPLE, "--timeslots", "48", "--games", "1", "--length", "50")
    assert f"{24 * 48} decisions from 48 timeslots" in output
    assert "ppo" in output


def test_dqn_finds_the_bandits_good_arm_in_the_plain_environment(game_id):
    assert int(python("-c", BANDIT, game_id)) >= 22
