"""The Gymnasium environment: one learner against agents that play by themselves."""

from copy import copy
from typing import Any

import gymnasium

from negobus.envs.copies import CopyableEpisode
from negobus.envs.draws import Field
from negobus.envs.episodes import RENDER_MODES, Episodes, usable_render_mode, warn_of_fault


class NegotiationEnv(gymnasium.Env[Any, Any]):
    """`negobus.envs.gym_env` makes one. A step is the learner's move and the opponents' answers."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012 - as Gymnasium declares it

    def __init__(
        self,
        episodes: Episodes,
        opponents: Any,
        seat: int | None,
        profile: int | None,
        render_mode: str | None,
    ) -> None:
        self._episodes, self._field = episodes, Field(episodes.draws, opponents, seat, profile)
        self.render_mode = usable_render_mode(render_mode)
        self.observation_space = episodes.learner.observation_space()
        self.action_space = episodes.learner.action_space()
        self._current: CopyableEpisode | None = None
        self._running = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._seat, drawn = self._field.draw(self.np_random)
        self._others, self._current = drawn.others, CopyableEpisode(self._episodes.starter(drawn))
        self._running = True
        return self._current.episode.observation(self._seat), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._current is None or not self._running:
            raise gymnasium.error.ResetNeeded("no negotiation is under way: call reset()")
        episode, seat = self._current.episode, self._seat
        game = episode.match.game
        # The opponent may have ended it in the opening turn, which `reset` cannot say.
        if game.ending is None:
            episode.step(action)
        if game.ending is None:
            return episode.observation(seat), 0.0, False, False, {}
        self._running = False
        if (fault := game.ending.fault) is not None:
            warn_of_fault("the learner" if fault.seat == seat else self._others[fault.seat].name, fault)
        info = episode.summary(seat) | {"opponent": ", ".join(other.name for other in self._others.values())}
        return copy(episode.observation(seat)), episode.reward(seat), True, False, info

    def render(self) -> Any:
        return self._current.episode.text() if self._current and self.render_mode else None
