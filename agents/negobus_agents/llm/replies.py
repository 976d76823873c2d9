"""The JSON that a model must reply with: its schema, reading it, and asking again if it is illegal."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from negobus.agent.base import Accept, Move, Offer, Say, WalkAway
from negobus.errors import InputError
from negobus.preferences.domain import Domain
from negobus_agents.llm.settings import PromptSettings
from negobus_schemas.language import ChatMessage, Prompt, Reply
from negobus_schemas.limits import MAX_TEXT
from negobus_schemas.scenario import IntegerIssue, Issue, RealIssue, Value

T = TypeVar("T")
S = TypeVar("S", bound=Struct)
Ask = Callable[[Prompt], Awaitable[Reply]]

REASONING_LENGTH = 1_000
LONGEST_IN_SCHEMA = 1_999
"""llama.cpp refuses a `maxLength` above this."""
QUOTED_BACK = 1_000
"""Characters of an illegal reply that the model is shown when it is asked again."""
MOST_ENUM_VALUES = 1_000
"""In a whole schema. OpenAI refuses more."""

_ONLY_AN_OBJECT = re.compile(r"\s*+(```\w*+\s*+)?+\{.*\}\s*+(```\s*+)?+", re.DOTALL)


class IllegalReply(Exception):
    """The text says what is wrong with the reply, to the model and to the user."""


class _Words(Struct):
    text: str


class _Move(Struct):
    action: str
    outcome: Any = None
    text: str | None = None


VOTES = ("accept", "reject")


def actions_for(has_offer: bool, talk: bool) -> tuple[str, ...]:
    """What a model may do in a turn that is no vote."""
    return ("offer", *["accept"] * has_offer, "walk_away", *["say"] * talk)


def move_schema(
    domain: Domain, choices: Sequence[Sequence[Value]], actions: Sequence[str], settings: PromptSettings
) -> dict[str, Any]:
    """A JSON schema under which every reply is a legal move. `choices` has the values to list for each issue.

    Every reply has an outcome, which only an offer uses: OpenAI's strict mode takes neither optional keys nor a
    choice between objects at the top.
    """
    issues = list(map(_values, domain.issues, choices))
    room = MOST_ENUM_VALUES - len(actions)
    for issue in sorted(issues, key=lambda issue: len(issue.get("enum", ()))):
        room -= len(issue.get("enum", ()))
        if room < 0:  # the longest lists go, and then only `read_move` checks those issues
            del issue["enum"]
    outcome = _object(dict(zip(domain.names, issues, strict=True)))
    move = {"action": {"type": "string", "enum": list(actions)}, "outcome": outcome}
    return _object(_reasoning(settings) | move | {"text": _string(settings.text_length)})


def words_schema(settings: PromptSettings) -> dict[str, Any]:
    return _object(_reasoning(settings) | {"text": _string(settings.text_length)})


def read_move(text: str, domain: Domain, actions: Sequence[str]) -> Move:
    move = _decode(text, _Move)
    if move.action not in (*actions, "accept"):
        raise IllegalReply(f"{f'Invalid enum value {move.action!r} - at `action`':.200}")
    words = _checked(move.text or "") or None
    if move.action == "say":
        return Say(words or "")
    if move.action in ("walk_away", "reject"):  # in a vote, walking away is a no and ends nothing
        return WalkAway(words)
    if move.action == "accept":
        if "accept" not in actions:
            raise IllegalReply("there is no offer to accept yet")
        return Accept(words)
    if not isinstance(move.outcome, dict):
        raise IllegalReply("an offer needs an outcome: an object with a value for each issue")
    try:
        return Offer(domain.outcome(move.outcome), words)
    except InputError as error:
        raise IllegalReply(str(error)) from None


def read_words(text: str) -> str:
    return _checked(_decode(text, _Words).text)


async def ask_until_legal(
    ask: Ask, prompt: Prompt, read: Callable[[str], T], retries: int, without_text: Callable[[], Prompt]
) -> T:
    """What `read` makes of the reply. Each retry shows the model its last reply, and what was wrong with it.

    An opponent's words can set off a content filter. So the first filtered prompt costs no retry, and gives way
    to the one that `without_text` makes.
    """
    chat, was_filtered = prompt.messages, False
    while True:
        reply = await ask(prompt)
        try:
            return read(_answer_in(reply))
        except IllegalReply as error:
            problem = "it was cut off before its end" if reply.cut_off and not reply.thinking else str(error)
        if reply.filtered and not was_filtered:
            chat, was_filtered = without_text().messages, True
        elif retries:
            retries -= 1
        else:
            raise IllegalReply(problem)
        prompt = Prompt(
            chat if reply.filtered else (*chat, *_correction(reply, problem)), prompt.schema, problem
        )


def _answer_in(reply: Reply) -> str:
    """Some servers file the whole answer under the model's thoughts. A move among other thoughts is only a draft."""
    if reply.filtered:
        raise IllegalReply(f"a content filter blocked it: the server {reply.text}")
    if reply.thinking and (reply.cut_off or not _ONLY_AN_OBJECT.fullmatch(reply.text)):
        ending = "was still thinking at its limit of tokens" if reply.cut_off else "wrote only its thinking"
        raise IllegalReply(f"it was empty, since the model {ending}")
    if not reply.text.strip():
        raise IllegalReply("it was empty")
    return reply.text


def _correction(reply: Reply, problem: str) -> tuple[ChatMessage, ChatMessage]:
    wrong = "" if reply.thinking else reply.text[:QUOTED_BACK].strip()
    again = f"That reply is illegal: {problem}. Reply again, with only the JSON object."
    return ChatMessage("assistant", wrong or "(nothing)"), ChatMessage("user", again)


def _decode(text: str, kind: type[S]) -> S:
    """A server that ignores the schema may let the model think aloud first, or wrap the object in Markdown."""
    answer = text if text.lstrip().startswith("{") else text.rpartition("</think>")[2]
    if answer.lstrip().startswith("<think>"):
        raise IllegalReply("the model did not finish its thinking")
    try:
        return msgspec.json.decode(answer[answer.find("{") : answer.rfind("}") + 1], type=kind)
    except msgspec.ValidationError as error:
        raise IllegalReply(f"{error!s:.200}".replace("`$.", "`")) from None
    except (msgspec.DecodeError, RecursionError):
        raise IllegalReply("it is not a JSON object") from None


def _checked(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise IllegalReply(f"its text has {len(text):,} characters, and the limit is {MAX_TEXT:,}")
    return text.strip()


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _string(length: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": min(length, LONGEST_IN_SCHEMA)}


def _reasoning(settings: PromptSettings) -> dict[str, Any]:
    return {"reasoning": _string(REASONING_LENGTH)} if settings.reasoning else {}


def _values(issue: Issue, axis: Sequence[Any]) -> dict[str, Any]:
    if isinstance(issue, IntegerIssue):
        return {"type": "integer", "minimum": issue.low, "maximum": issue.high}
    values: list[Value] = list(axis)
    if isinstance(issue, RealIssue):  # llama.cpp enforces a range only for whole numbers
        values = list(dict.fromkeys(min(max(float(f"{x:.9g}"), issue.low), issue.high) for x in axis))
    kinds = sorted({"string" if isinstance(value, str) else "number" for value in values})
    return {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": list(map(tidy, values))}


def tidy(value: Value) -> Value:
    """A whole number without its ".0"."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
