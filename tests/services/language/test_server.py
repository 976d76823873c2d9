"""Waiting, trying again and giving up. test_providers.py has what each provider's answers mean."""

import asyncio
import email.utils
import socket
import ssl
import threading
import time

import httpx2
import pytest

from negobus.errors import InputError, RunError
from negobus_services.language import server as client
from negobus_services.language.answers import Cause, retry_after
from negobus_services.language.limits import BudgetSpent, TokenBudget
from negobus_services.language.link import connection_failure
from negobus_services.language.usage import tokens_spent
from negobus_services.system.ports import free_port
from tests.model_server import MockServer, completion, error
from tests.services.language.asking import PROMPT, SEED, Meta, ask


def test_the_mock_answers_as_openais_library_expects():
    from openai.types.chat import ChatCompletion  # here, or every worker would spend a second on it

    assert ChatCompletion.model_validate(completion("hi")[1], strict=True).choices[0].message.content == "hi"


async def test_a_request_holds_the_chat_the_schema_and_only_the_parameters_that_were_given():
    with MockServer(answer=completion("{}")) as mock:
        reply = await ask(mock.url)
        await ask(f"{mock.url}/", temperature=0.0, max_tokens=5, extra={"seed": None, "top_k": 3})
    schema = {"name": "reply", "strict": True, "schema": PROMPT.schema}
    common = {
        "model": "mock",
        "messages": [{"role": "user", "content": "Twelve chars"}],
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    assert mock.requests == [common | {"seed": 7}, common | {"temperature": 0, "max_tokens": 5, "top_k": 3}]
    assert (reply.text, reply.prompt_tokens, reply.reply_tokens, reply.estimated) == ("{}", 90, 10, False)


async def test_each_kind_of_trouble_is_told_once_in_the_servers_words(caplog):
    busy = [error(429, f"try again in {seconds}s\x1b[2J now") for seconds in range(20)]
    with MockServer(*busy, error(503, "loading"), None, answer=completion("{}")) as mock:
        reply = await ask(mock.url, timeout=60)
    limited, loading, dropped, resumed = (r.message for r in caplog.records if r.levelname == "WARNING")
    assert rf"Paused: the model server at {mock.url} answered 429 (try again in 0s\x1b[2J now)" in limited
    assert "503 (loading)" in loading and "disconnected" in dropped and "answers again" in resumed
    assert reply.failures == 22 and {request["seed"] for request in mock.requests} == {SEED}


async def test_a_server_that_is_down_is_waited_for(caplog):
    port = free_port()
    asking = asyncio.create_task(ask(f"http://127.0.0.1:{port}/v1"))
    while "cannot be reached (" not in caplog.text:
        await asyncio.sleep(0.001)
    with MockServer(answer=completion("back"), port=port):
        assert (await asking).text == "back"


async def test_a_request_that_times_out_is_sent_again_with_more_time(caplog):
    over = threading.Event()
    with MockServer(lambda _: over.wait() and None, answer=completion("late")) as mock:
        reply = await ask(mock.url, timeout=0.05)
        over.set()
    assert reply.text == "late" and reply.failures >= 1
    assert "did not answer within 0.05 s" in caplog.text


async def test_a_server_that_stays_busy_stops_the_run_at_last(monkeypatch):
    monkeypatch.setattr(client, "PATIENCE", 0.2)
    with (
        MockServer(answer=error(503, "no capacity")) as mock,
        pytest.raises(RunError, match="wait would pass"),
    ):
        await ask(mock.url, timeout=0.2)


async def test_a_pause_that_is_too_long_to_wait_for_stops_the_run_at_once():
    with (
        MockServer(error(429, "slow down", **{"Retry-After": "86400"})) as mock,
        pytest.raises(RunError) as raised,
    ):
        await ask(mock.url)
    assert "429 (slow down). The wait would pass 60 minutes" in str(raised.value)


async def test_failed_samples_are_charged_and_none_is_asked_for_past_the_budget():
    with MockServer(answer=completion("", "error")) as mock, pytest.raises(BudgetSpent):
        await ask(mock.url, budget=TokenBudget(store := Meta(), 250))
    assert (len(mock.requests), tokens_spent(store)) == (3, 300)


async def test_an_error_of_tls_stops_the_run_and_is_named():
    with MockServer() as mock, pytest.raises(InputError, match=r"cannot be reached \(\[SSL.*SSL_CERT_FILE"):
        await ask(mock.url.replace("http:", "https:"))


@pytest.mark.parametrize(
    ("cause", "was_reached", "meaning"),
    [
        (ssl.SSLCertVerificationError("certificate has expired"), True, Cause.NO_CONNECTION),
        (ssl.SSLEOFError("EOF occurred"), False, Cause.BUSY),
        (socket.gaierror(-2, "Name or service not known"), False, Cause.NO_CONNECTION),
        (socket.gaierror(-2, "Name or service not known"), True, Cause.BUSY),
        (ConnectionRefusedError("Connection refused"), False, Cause.BUSY),
    ],
)
def test_a_failure_to_connect_is_waited_out_only_if_it_may_pass(cause, was_reached, meaning):
    error = httpx2.ConnectError("")
    error.__cause__ = cause
    failure = connection_failure(error, was_reached)
    assert (failure.cause, failure.words) == (meaning, str(cause))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "20"}, 20),
        ({"retry-after": "20", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": email.utils.formatdate(1030, usegmt=True)}, 30),
        *[({"retry-after": text}, 0) for text in ("soon", "-1", "nan")],
    ],
)
def test_the_wait_that_a_server_asks_for_is_read(headers, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    assert retry_after(headers) == seconds
