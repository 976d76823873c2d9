import importlib.util
import random
import subprocess
import sys

import numpy as np
import pytest

from negobus import Accept, InputError, Offer, WalkAway, load_scenario, run
from negobus.rules.turns import opponent
from negobus.testing import Sparring
from negobus_agents.loading import load_agent
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import (
    Additive,
    Curve,
    IntegerIssue,
    Profile,
    RealIssue,
    Scenario,
)
from tests.harness import needs_negmas, refusal

needs_negmas()

import negmas  # noqa: E402
from negmas.gb.components import ACNext, GSmithFrequencyModel, GTimeDependentOffering  # noqa: E402
from negmas.gb.negotiators.modular import BOANegotiator  # noqa: E402
from negmas.inout import Scenario as NegmasScenario  # noqa: E402
from negmas.outcomes import make_issue, make_os  # noqa: E402
from negmas.preferences import LinearAdditiveUtilityFunction  # noqa: E402
from negmas.sao import ResponseType, SAOMechanism, SAONegotiator, SAOResponse  # noqa: E402

from negobus_agents.negmas_bridge.agent import Bridged, bridge  # noqa: E402

needs_peers = pytest.mark.skipif(
    importlib.util.find_spec("anl_agents") is None, reason="the peers are not installed: make peers"
)
JOB = load_scenario("job_offer")
OUTCOMES = [tuple(issue.values[i] for issue in JOB.issues) for i in range(3)]


def negmas_scenario(seed):
    rng = np.random.default_rng(seed)
    issues = [make_issue([f"v{i}" for i in range(4 + k)], name=f"issue{k}") for k in range(1 + seed % 3)]
    space = make_os(issues, name="domain")
    ufuns = [
        LinearAdditiveUtilityFunction(
            [{value: float(rng.random()) for value in issue.all} for issue in issues],
            rng.dirichlet(np.ones(len(issues))).tolist(),
            outcome_space=space,
            reserved_value=float(rng.uniform(0, 0.4)),
            name=name,
        )
        for name in ("a", "b")
    ]
    return NegmasScenario(space, tuple(ufuns))


def test_deterministic_negotiators_make_the_same_offers_as_in_negmas(tmp_path):
    for seed in range(4):
        negmas_scenario(seed).dumpas(tmp_path / str(seed), "yml")
    names = ["BoulwareTBNegotiator", "NaiveTitForTatNegotiator"]
    played = run.tournament([f"{n}=negmas:negmas.sao.{n}" for n in names], tmp_path, steps=30)
    rows = list(played.rows())
    assert len(rows) == 16
    assert len({row["steps"] for row in rows}) > 3
    for row in rows:
        scenario = negmas_scenario(int(row["scenario"]))
        mechanism = SAOMechanism(outcome_space=scenario.outcome_space, n_steps=30)
        for agent, profile in zip(row["agents"], row["profiles"], strict=True):
            mechanism.add(getattr(negmas.sao, agent)(), ufun=scenario.ufuns["ab".index(profile[0])])
        mechanism.run()
        offers = [tuple(m["outcome"].values()) for m in played.trace(row["id"]) if m["action"] == "offer"]
        assert offers == mechanism.offers
        assert (row["agreement"] and tuple(row["agreement"].values())) == mechanism.agreement


class Scripted(SAONegotiator):
    """Gives the responses in `script`, and notes all that it is shown."""

    def __init__(self, script=(), **kwargs):
        super().__init__(**kwargs)
        self.script, self.seen = list(script), []

    def note(self, what, state, *details):
        fields = "step relative_time current_offer running agreement timedout broken n_negotiators".split()  # noqa: SIM905
        offers = [outcome for _, outcome in state.new_offers]
        self.seen.append((what, [getattr(state, name) for name in fields], offers, details))

    def __call__(self, state, dest=None):
        nmi = self.nmi
        self.note("turn", state, nmi.n_steps, nmi.negotiator_index(self.id), nmi.state.step, nmi.offers)
        return self.script.pop(0)

    def on_negotiation_start(self, state):
        self.note("start", state, self.ufun(None), self.nmi.n_outcomes)

    def on_round_start(self, state):
        self.note("round start", state)

    def on_round_end(self, state):
        self.seen.append(("round end", state.step, state.current_offer))

    def on_partner_proposal(self, state, partner_id, offer):
        self.note("proposal", state, offer)

    def on_partner_response(self, state, partner_id, outcome, response):
        self.note("response", state, outcome, response)

    def on_negotiation_end(self, state):
        self.note("end", state)


def offer(index):
    return SAOResponse(ResponseType.REJECT_OFFER, OUTCOMES[index])


ACCEPT, END = SAOResponse(ResponseType.ACCEPT_OFFER), SAOResponse(ResponseType.END_NEGOTIATION)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    "moves",
    [
        [offer(0), offer(1), ACCEPT],
        [offer(0), offer(1), offer(2), ACCEPT],
        [offer(0), END],
        [offer(0), offer(1), END],
        [offer(0), offer(1), offer(2), offer(1), offer(0), ACCEPT],
    ],
)
def test_a_negotiator_sees_the_states_and_callbacks_that_negmas_gives(seat, moves):
    game = Sparring(Scripted, JOB, seat=seat, steps=3, params={"script": moves[seat::2]})
    for move in moves[opponent(seat) :: 2]:
        if move.outcome is not None:
            game.offer(move.outcome)
        else:
            (game.accept if move is ACCEPT else game.walk_away)()

    space = make_os([make_issue(list(issue.values), name=issue.name) for issue in JOB.issues])
    mechanism = SAOMechanism(outcome_space=space, n_steps=3)
    native = [Scripted(moves[0::2]), Scripted(moves[1::2])]
    for negotiator, profile in zip(native, JOB.profiles, strict=True):
        flat = [dict.fromkeys(issue.values, 1.0) for issue in JOB.issues]
        mechanism.add(
            negotiator,
            ufun=LinearAdditiveUtilityFunction(flat, outcome_space=space, reserved_value=profile.reservation),
        )
    mechanism.run()
    assert game.agent._mirror.player.seen == native[seat].seen


@pytest.mark.parametrize(
    ("response", "move"),
    [
        (offer(1), Offer(OUTCOMES[1])),
        (ACCEPT, Accept()),
        (END, WalkAway()),
        (SAOResponse(ResponseType.LEAVE), WalkAway()),
        (SAOResponse(ResponseType.REJECT_OFFER, None), WalkAway()),
    ],
)
def test_responses_become_moves(response, move):
    assert Sparring(Scripted, JOB, params={"script": [response]}).offer(OUTCOMES[0]) == move


def test_a_response_that_is_no_move_is_named():
    game = Sparring(Scripted, JOB, params={"script": [SAOResponse(ResponseType.WAIT)]})
    with pytest.raises(Exception, match="answered WAIT"):
        game.offer(OUTCOMES[0])


def test_numpy_numbers_in_an_offer_are_numbers():
    spec = Additive((Curve(1, ((0, 0), (9, 1))), Curve(1, ((0, 1), (1, 0)))))
    scenario = Scenario("s", (IntegerIssue("n", 0, 9), RealIssue("x", 0, 1)), (Profile("p", spec),) * 2)
    script = [SAOResponse(ResponseType.REJECT_OFFER, (np.int64(3), np.float64(0.123)))]
    game = Sparring(Scripted, scenario, seat=0, params={"script": script})
    game.accept()
    assert game.ending.agreement == (3, 0.123)


def test_the_quicker_sum_is_that_of_negmas_even_after_a_negotiator_changes_the_tables():
    ufun = Sparring(Scripted, JOB, params={"script": []}).agent._mirror.player.ufun
    ufun.weights[0], ufun.values[1].mapping[OUTCOMES[0][1]] = 0.07, 0.123
    for outcome in (*ufun.outcome_space.enumerate(), None):
        assert ufun.eval(outcome) == LinearAdditiveUtilityFunction.eval(ufun, outcome)


class Informed(SAONegotiator):
    def __call__(self, state, dest=None):
        self.found = self.opponent_ufun.reserved_value, self.opponent_ufun(state.current_offer)
        self.opponent_ufun.reserved_value = 0.9
        self.opponent_ufun.weights[0] = 7.0
        return END


def test_the_opponents_function_has_no_reservation_value_and_is_each_negotiations_own():
    for _ in range(2):
        game = Sparring(Informed, JOB, rules="anl2024")
        game.offer(OUTCOMES[1])
        assert game.agent._mirror.player.found == (0.0, game.agent.opponent_utility(OUTCOMES[1]))


def test_only_a_negotiator_that_reads_the_opponents_function_is_held_to_anl_rules():
    class Optional(Informed):
        negobus_rules = ("private", "anl2024")

    class Helper:
        def __init__(self, opponent_ufun):
            self.opponent_ufun = opponent_ufun

    class PassesItOn(SAONegotiator):
        def on_negotiation_start(self, state):
            self.helper = Helper(opponent_ufun=self.opponent_ufun)

    assert bridge(Informed).rules == bridge(PassesItOn).rules == ("anl2024",)
    assert bridge(Optional).rules == ("private", "anl2024")
    assert bridge(Scripted).rules == tuple(RULE_SETS)
    assert Sparring(Scripted, JOB).agent._mirror.player.opponent_ufun is None


def guess(outcome):
    return 0.25


def publish(info):
    info["opponent_ufun"] = guess


class Publisher:
    def publish(self, negotiator):
        publish(negotiator.private_info)


KEY = "opponent_ufun"


@pytest.mark.parametrize(
    "supply",
    [
        {"on_negotiation_start": lambda self, state: self.private_info.update(opponent_ufun=guess)},
        {
            "on_negotiation_start": lambda self, state: self.private_info.update(
                {"opponent_ufun": guess, "a": 1}
            )
        },
        {"on_negotiation_start": lambda self, state: self.private_info.setdefault("opponent_ufun", guess)},
        {"on_negotiation_start": lambda self, state: self.private_info.setdefault(KEY, guess)},
        {"on_negotiation_start": lambda self, state: publish(self.private_info)},
        {"on_negotiation_start": lambda self, state: Publisher().publish(self)},
        {"__init__": lambda self: SAONegotiator.__init__(self, private_info={"opponent_ufun": guess})},
        {"opponent_ufun": property(lambda self: guess)},
    ],
)
def test_one_that_reads_back_its_own_estimate_plays_under_private_rules(supply):
    def respond(self, state, dest=None):
        return ACCEPT if self.opponent_ufun(state.current_offer) == 0.25 else END

    negotiator = type("Guesser", (SAONegotiator,), {"__call__": respond, "__module__": __name__} | supply)
    assert Sparring(negotiator, JOB).offer(OUTCOMES[1]) == Accept()


def test_one_that_reads_the_estimate_of_a_negmas_model_plays_under_private_rules():
    class Modular(BOANegotiator):
        def __init__(self):
            offering = GTimeDependentOffering(e=0.2)
            super().__init__(offering=offering, acceptance=ACNext(offering), model=GSmithFrequencyModel())

        def on_negotiation_end(self, state):
            self.found = self.opponent_ufun

    game = Sparring(Modular, JOB)
    game.offer(OUTCOMES[1])
    game.walk_away()
    assert isinstance(game.agent._mirror.player.found, GSmithFrequencyModel)


def test_under_private_rules_no_function_but_its_own_is_within_reach():
    mirror = Sparring(Scripted, JOB).agent._mirror
    assert mirror.player.private_info == {}
    assert [member.ufun for member in mirror.negotiators] == [None, mirror.player.ufun]


def test_a_negotiator_leaves_the_callers_random_numbers_alone():
    random.seed(1)
    np.random.seed(1)
    Sparring(negmas.sao.RandomNegotiator, JOB, seat=0)
    assert (random.random(), np.random.rand()) == (random.Random(1).random(), np.random.RandomState(1).rand())


def test_one_that_needs_other_rules_is_refused_before_play(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from negmas.sao import SAONegotiator\n"
        "class Mine(SAONegotiator):\n"
        "    def propose(self, state, dest=None):\n"
        "        return self.private_info['opponent_ufun'].best()\n"
    )
    message = refusal("play", "negmas:mine.Mine", "boulware", "--scenario", "job_offer", cwd=tmp_path)
    assert "use --rules anl2024" in message


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("negmas:Aspiration", "must read negmas:package.module.Class"),
        ("negmas:negmas.sao:AspirationNegotiator", "must read negmas:package.module.Class"),
        ("negmas:negmas.sao.Nobody", "no NegMAS negotiator called Nobody"),
        ("negmas:negmas.sao.SAOMechanism", "no NegMAS negotiator called SAOMechanism"),
        ("negmas:nowhere.Agent", "No module named 'nowhere'"),
    ],
)
def test_a_wrong_name_is_explained(spec, words):
    with pytest.raises(InputError, match=words):
        load_agent(spec)


def test_a_misspelt_parameter_is_refused_before_play():
    with pytest.raises(InputError, match="max_aspirashun"):
        run.play('negmas:negmas.sao.AspirationNegotiator{"max_aspirashun": 1}', "boulware", JOB)


def test_a_negotiator_can_save_restore_and_seed_numpys_global_state():
    class Rewinding(SAONegotiator):
        def __call__(self, state, dest=None):
            saved, first = np.random.get_state(), np.random.rand()
            np.random.set_state(saved)
            again = np.random.rand()
            np.random.seed(7)
            self.drawn = first, again, np.random.rand()
            return offer(0)

    game = Sparring(Rewinding, JOB, seed=5)
    game.offer(OUTCOMES[1])
    first, seeded = np.random.RandomState((0, 5)).rand(), np.random.RandomState(7).rand()
    assert game.agent._mirror.player.drawn == (first, first, seeded)


@pytest.mark.parametrize("has_own_process", [False, True])
def test_a_negotiators_random_numbers_depend_on_its_seed_alone(monkeypatch, has_own_process):
    monkeypatch.setattr(Bridged, "has_own_process", has_own_process)

    class Dice(SAONegotiator):
        def on_negotiation_start(self, state):
            self.drawn = []

        def __call__(self, state, dest=None):
            self.drawn.append((random.random(), np.random.normal()))
            return offer(0)

    games = [Sparring(Dice, JOB, seed=seed) for seed in (5, 6)]
    for game in games * 3:
        game.offer(OUTCOMES[1])
    for game, seed in zip(games, (5, 6), strict=True):
        alone = Sparring(Dice, JOB, seed=seed)
        for _ in range(3):
            alone.offer(OUTCOMES[1])
        drawn = game.agent._mirror.player.drawn
        assert drawn == alone.agent._mirror.player.drawn
        assert len({uniform for uniform, _ in drawn}) == 3
        assert [normal for _, normal in drawn] == np.random.RandomState((0, seed)).normal(size=3).tolist()


@needs_peers
def test_an_entry_loads_without_the_rest_of_its_collection():
    code = (
        "import sys; from negobus_agents.loading import load_agent\n"
        "print(load_agent('negmas:anl_agents.anl2024.team_moto.uoagent.UOAgent').rules)\n"
        "print(load_agent('negmas:negmas_genius_agents.negotiators.anac.y2015.atlas3.Atlas3').rules[0])\n"
        "print([name in sys.modules for name in ('tensorflow', 'anl_agents.anl2024.carc', 'anl.anl2024.runner')])\n"
        "from anl_agents.anl2024.team_moto import MAIN_AGENT"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["('anl2024',)", "private", "[False, False, False]"]


def test_negotiations_in_one_process_do_not_share_a_history_kept_on_the_class():
    class Counting(SAONegotiator):
        heard = {"turns": []}  # noqa: RUF012

        def __call__(self, state, dest=None):
            self.heard["turns"].append(state.step)
            return SAOResponse(ResponseType.REJECT_OFFER, OUTCOMES[len(self.heard["turns"]) % 3])

    games = [Sparring(Counting, JOB) for _ in range(2)]
    moves = [game.offer(OUTCOMES[0]) for _ in range(2) for game in games]
    assert moves == [Offer(OUTCOMES[n]) for n in (1, 1, 2, 2)]
