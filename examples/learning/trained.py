"""Plays the policy that train.py saved."""

from stable_baselines3 import PPO

from negobus.envs import PolicyAgent

MODEL = PPO.load("policy.zip", device="cpu")


class Trained(PolicyAgent):
    def act(self, observation):
        action, _ = MODEL.predict(observation, deterministic=True)
        return action
