"""The text environment behind the `openenv` package's server. Each client's WebSocket gets episodes of its own."""

import json
import socket
from copy import copy
from typing import Any

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import Field, model_validator

from negobus.envs.text import TextEnv


class NegotiationAction(Action):  # type: ignore[misc]
    """One reply to the prompt."""

    reply: str = Field(description="The JSON object that the prompt asks for, as text.")

    @model_validator(mode="before")
    @classmethod
    def _any_object_is_a_reply(cls, given: Any) -> Any:
        """`verifiers` sends a reply that is a JSON object as the action itself. An illegal one must not end its run."""
        if isinstance(given, dict) and isinstance(given.get("reply"), str):
            return {"reply": given["reply"]}
        is_wrapped = isinstance(given, dict) and given.keys() == {"reply"}
        return {"reply": json.dumps(given["reply"] if is_wrapped else given, ensure_ascii=False)}


class NegotiationObservation(Observation):  # type: ignore[misc]
    """`verifiers` shows the model all of this, so it holds nothing but the prompt until the negotiation has ended."""

    messages: list[dict[str, str]] = Field(description="The prompt, as the messages of a chat.")


class Negotiations(Environment[NegotiationAction, NegotiationObservation, State]):  # type: ignore[misc]
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, env: TextEnv) -> None:
        super().__init__()
        self._env, self._state = env, State()

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **_: Any
    ) -> NegotiationObservation:
        _text, info = self._env.reset(seed=seed)
        self._state = State(episode_id=episode_id, reply_schema=info["schema"])
        return NegotiationObservation(messages=info["messages"])

    def step(
        self, action: NegotiationAction, timeout_s: float | None = None, **_: Any
    ) -> NegotiationObservation:
        _text, reward, ended, _truncated, info = self._env.step(action.reply)
        messages, steps = info.pop("messages"), self._state.step_count + 1
        self._state = State(
            episode_id=self._state.episode_id, step_count=steps, reply_schema=info.pop("schema")
        )
        if info.get("agreement"):
            info["agreement"] = dict(info["agreement"])
        return NegotiationObservation(messages=messages, reward=reward, done=ended, metadata=info)

    # A step takes less time than handing it to a thread would, and on one thread agents need not be thread-safe.
    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, **_: Any
    ) -> NegotiationObservation:
        return self.reset(seed, episode_id)

    async def step_async(
        self, action: NegotiationAction, timeout_s: float | None = None, **_: Any
    ) -> NegotiationObservation:
        return self.step(action)

    @property
    def state(self) -> State:
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        return EnvironmentMetadata(
            name="negobus", description="Negotiations in text, against scripted opponents"
        )


def serve_openenv(unused: TextEnv, listening: socket.socket, sessions: int) -> None:
    """Serve until Ctrl-C.

    Each session gets a copy of an environment that was never reset, so the scenarios are shared.
    """
    app = create_fastapi_app(
        lambda: Negotiations(copy(unused)),
        NegotiationAction,
        NegotiationObservation,
        max_concurrent_envs=sessions,
    )
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listening])
