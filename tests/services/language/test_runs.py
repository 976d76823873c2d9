"""Whole runs against a mock server. They are played from Python, so that the client library is imported once."""

import io
import json
import zlib

import pytest
from rich.console import Console

from negobus import Accept, Agent, Offer, run
from negobus.errors import InputError, RunError
from negobus_services.language.usage import tokens_spent
from negobus_services.runs.store import Store
from negobus_services.system import output
from tests.model_server import MockServer, completion, error, obey
from tests.stored_runs import printed

KEY = "sk-0123456789abcdef"
HOSTILE = 'Hi \x1b[2J\x9b1m\u202e[bold]\n   1  0.00 1.00  "'


class Talker(Agent):
    """Repeats what it hears, and accepts in its second turn."""

    def respond(self, turn):
        return Accept(turn.text) if turn.step else Offer(self.utility.best, HOSTILE)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A run whose server takes four requests at once, and echoes the key in an error and in a reply."""
    folder = tmp_path_factory.mktemp("llm")
    (prompt := folder / "prompt.md").write_text("Be firm.")

    def answer(request):
        with mock.changed:
            mock.changed.wait_for(lambda: mock.most_busy >= 4, 60)
        system, *rest = (message["content"] for message in request["messages"])
        return (
            completion(f"No JSON, {KEY}")
            if "landlord. You" in system and "step 2" in rest[0]
            else obey(request)
        )

    with (
        pytest.MonkeyPatch.context() as patch,
        MockServer(error(503, KEY), answer=answer, capacity=4) as mock,
    ):
        patch.setenv("MOCK_KEY", KEY)
        model = mock.entrant(prompt, retries=1, key_variable="MOCK_KEY", prompt_price=1000, reply_price=11000)
        agents = [f"model={model}", Talker]
        return run.tournament(
            agents, "flat_rental", steps=3, repeats=6, out=folder / "run", progress=False
        ), mock


def test_the_run_keeps_to_what_the_server_takes_and_only_illegal_replies_are_faults(played):
    result, mock = played
    assert mock.most_busy == 4 and mock.keys == {f"Bearer {KEY}"}
    rows = list(result.rows())
    for row in rows:
        at_fault = (row["agents"][0], row["profiles"][0]) == ("model", "landlord")
        assert row["ending"] == ("fault" if at_fault else "agreement")
    assert len(rows) == 24 and result.verify() == []
    with Store(result.folder) as store:
        assert tokens_spent(store) == 100 * (len(mock.requests) - 1)


def test_the_results_have_the_totals(played):
    result, mock = played
    prompts = len(mock.requests) - 1
    assert faulted(result)["llm_usage"] == [
        {"prompts": 3, "retries": 1, "prompt_tokens": 270, "reply_tokens": 30},
        None,
    ]
    shown = " ".join(printed("results", result.folder).stdout.split())
    assert (
        f"agent prompts retries prompt tokens reply tokens cost model {prompts} 6 {90 * prompts:,} {10 * prompts} "
        f"{0.2 * prompts:.2f} " in shown
    )
    assert '""retries"":1,' in printed("results", result.folder, "--csv").stdout


def faulted(result):
    return next(row for row in result.rows() if row["fault"])


def test_a_turn_that_ends_as_a_fault_keeps_its_prompts_and_replies(played):
    result, mock = played
    row = faulted(result)
    assert row["fault"]["reason"].endswith("after 1 retries: it is not a JSON object")
    *_, first, second = result.trace(row["id"], prompts=True)
    assert [first["reply"]["text"], second["prompt"]["retry"]] == [
        "No JSON, [key]",
        "it is not a JSON object",
    ]
    assert second["prompt"]["messages"] in [request["messages"] for request in mock.requests]


def test_the_key_is_nowhere_in_the_run(played):
    result, _ = played
    with Store(result.folder) as store:
        traces = [zlib.decompress(packed) for (packed,) in store._db.execute("SELECT trace FROM traces")]
    files = [path.read_bytes() for path in result.folder.rglob("*") if path.is_file()]
    assert any(b"[key]" in trace for trace in traces)
    assert not any(KEY.encode() in data for data in traces + files)


def test_text_is_inert_in_a_trace(played, monkeypatch):
    result, _ = played
    id = faulted(result)["id"]
    as_json = printed("trace", result.folder, id, "--json").stdout
    assert [json.loads(line)["text"] for line in as_json.splitlines()] == ["Hello.", HOSTILE]
    monkeypatch.setattr(output, "out", Console(file=(shown := io.StringIO()), markup=False, soft_wrap=True))
    printed("trace", result.folder, id, "--prompts")
    assert r'saying "Hi \x1b[2J\x9b1m\u202e[bold]\n   1  0.00 1.00  ""' in shown.getvalue()
    assert "system | Be firm." in shown.getvalue() and "reply | No JSON, [key]" in shown.getvalue()
    assert not set(as_json + shown.getvalue()) & set("\x1b\x9b\u202e")


def test_a_replay_reuses_the_stored_replies_and_notices_another_prompt_or_text(played, tmp_path):
    class Mute(Talker):
        def respond(self, turn):
            return Offer(self.utility.best)

    result, _ = played  # its server has stopped
    for id in (0, faulted(result)["id"]):
        assert result.replay(id, 0)["same"] and result.replay(id, 1, Talker)["same"]
    (other := tmp_path / "other.md").write_text("Be soft.")
    reason = result.replay(0, 0, f"llm:{other}")["difference"]["replayed"]["reason"]
    assert reason.endswith("the prompt now has 'Be soft.' where it had 'Be firm.'")
    assert result.replay(0, 1, Mute)["difference"]["stored"]["text"] == HOSTILE


def test_a_spent_budget_stops_the_run_and_a_higher_one_resumes_it(tmp_path):
    (prompt := tmp_path / "voice.md").write_text("Be warm.")
    with MockServer() as mock:

        def play(tokens):
            agents = [f"hardliner+{mock.entrant(prompt)}", "hardliner+template"]
            settings = {"steps": 1, "repeats": 2, "llm_requests": 1, "llm_tokens": tokens, "progress": False}
            return run.tournament(agents, "flat_rental", out=tmp_path / "run", **settings)

        with pytest.raises(
            RunError, match="budget of 250 tokens is spent: the run has used 300, and has stored"
        ):
            play(250)
        with pytest.raises(RunError, match="the run has used 400,"):
            play(400)
        assert len(mock.requests) == 4
        result = play(None)
        assert [row["ending"] for row in result.rows()] == ["deadline"] * 8
        assert [move["text"][:19] for move in result.trace(0)] == ["Hello.", "Here is my proposal"]
        prompt.write_text("Be cold.")
        with pytest.raises(InputError, match="has changed since"):
            play(None)


def test_a_filtered_prompt_costs_one_negotiation_and_a_failed_sample_costs_none(tmp_path):
    def answer(request):
        if "landlord. You" in request["messages"][0]["content"]:
            return error(400, "It triggered the content management policy")
        return obey(request) if failed.setdefault("seed", request["seed"]) != request["seed"] else sample

    failed, sample = {}, completion("{", "error")
    (prompt := tmp_path / "prompt.md").write_text("Be firm.")
    with MockServer(answer=answer) as mock:
        agents = [f"model={mock.entrant(prompt)}", "hardliner"]
        result = run.tournament(agents, "flat_rental", steps=1, out=tmp_path / "run", progress=False)
    endings = {(row["profiles"][row["agents"].index("model")], row["ending"]) for row in result.rows()}
    assert endings == {("landlord", "fault"), ("tenant", "deadline")} and result.verify() == []
    assert "content management policy" in faulted(result)["fault"]["reason"]
    assert (
        "filtered | answered 400"
        in printed("trace", result.folder, faulted(result)["id"], "--prompts").stdout
    )


def test_a_key_among_the_parameters_is_refused_before_anything_is_stored(tmp_path):
    (prompt := tmp_path / "prompt.md").write_text("Be firm.")
    with MockServer() as mock, pytest.raises(InputError, match="OPENAI_API_KEY"):
        run.play(mock.entrant(prompt, api_key=KEY), "linear", "flat_rental", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
