"""Steps a second of the learning environments, on one core, with the resets that the episodes need.

Random actions give short episodes, in which resets weigh most. Holding out gives whole ones, of 100 steps.
"""

import time
from itertools import cycle

import numpy as np

from negobus.envs import gym_env, pettingzoo_env
from negobus.scenarios.generators import additive, anl2024

STEPS = 60_000
POLICIES = {"random": np.random.default_rng(0).integers(21, size=9_973).tolist(), "holding out": [20]}


def step_gym(env, actions):
    env.reset(seed=0)
    for _ in range(STEPS):
        if env.step(next(actions))[2]:
            env.reset()


def step_pettingzoo(env, actions):
    """Only moves count: the two steps that retire the seats after an ending do not."""
    env.reset(seed=0)
    moves = 0
    while moves < STEPS:
        for _ in env.agent_iter():
            ended = env.last()[2]
            env.step(None if ended else next(actions))
            moves += not ended
        env.reset()


def rate(step, env, actions):
    began = time.process_time()
    step(env, cycle(actions))
    return STEPS / (time.process_time() - began)


def main():
    collections = {
        "job_offer": "job_offer",
        "200 additive": list(additive(200, 1)),
        "200 ANL 2024": list(anl2024(200, 1)),
    }
    print("Steps for each second of CPU time (target: 20,000 or more)")
    for name, scenarios in collections.items():
        for policy, actions in POLICIES.items():
            gym = rate(step_gym, gym_env(scenarios, "boulware"), actions)
            zoo = rate(step_pettingzoo, pettingzoo_env(scenarios), actions)
            print(f"{name:<13} {policy:<12} Gymnasium {gym:>7,.0f}   PettingZoo {zoo:>7,.0f}")


if __name__ == "__main__":
    main()
