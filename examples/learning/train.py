"""Trains a policy with Stable-Baselines3's PPO, and saves it as policy.zip in the current folder."""

import sys
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from negobus import load_scenario
from negobus.envs import gym_env

OPPONENTS = ["boulware", "linear", "conceder", "hardliner", "tit-for-tat", "micro", "random"]


def train(folder, timesteps=200_000):
    scenarios = [load_scenario(path) for path in sorted(Path(folder).iterdir()) if path.is_dir()]

    def make():
        return gym_env(scenarios, OPPONENTS, steps=20, fresh_reservations=True)

    # The only reward comes at the end, and waiting for it costs nothing, so gamma is 1.
    model = PPO(
        "MlpPolicy",
        make_vec_env(make, n_envs=32, seed=1),
        gamma=1.0,
        n_steps=128,
        batch_size=512,
        n_epochs=4,
        learning_rate=2e-3,
        ent_coef=0.005,
        seed=1,
        device="cpu",
    )
    model.learn(timesteps).save("policy.zip")


if __name__ == "__main__":
    train(sys.argv[1], *map(int, sys.argv[2:]))
