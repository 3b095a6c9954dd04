"""Trains a wholesale trader with Stable-Baselines3's PPO on the live game, and plays it against the thesis's rule.

pip install stable-baselines3
python examples/train_with_sb3.py
"""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import gridfork

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--timeslots", type=int, default=4800, help="how long to train")
parser.add_argument("--games", type=int, default=4, help="how many unseen games to play afterwards")
parser.add_argument("--length", type=int, default=336, help="timeslots in a game")
options = parser.parse_args()

brokers = {"me": {"policy": "thesis"}, "rival": {"builtin": "reference"}}
scenario = gridfork.Scenario(seed=1, timeslots=options.length, brokers=brokers)

# Each of the 24 open deliveries is one of the learner's environments, so a timeslot gives it 24 steps.
with gridfork.make_env("wholesale", scenario=scenario, observation="compact", api="sb3") as env:
    model = PPO("MlpPolicy", VecNormalize(env, norm_obs=False), n_steps=48, batch_size=192, gamma=1, seed=0)
    model.learn(options.timeslots * env.num_envs)
    print(f"{model.num_timesteps} decisions from {env.batch.timeslots} timeslots")

trader = env.task.trader(lambda observations: model.predict(observations, deterministic=True)[0])
contestants = {"thesis": "thesis", "ppo": gridfork.Thesis(trader)}
print(gridfork.compare(contestants, scenario=scenario, games=options.games).to_frame().to_string())
