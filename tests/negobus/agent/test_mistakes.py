import pytest

from negobus import Agent, InputError, WalkAway
from negobus.agent.host import hello_for
from negobus.agent.mistakes import explain
from negobus.testing import Sparring
from negobus_schemas.limits import MAX_REASON


class Early(Agent):
    def __init__(self):
        self.floor = self.reservation


class FromNegmas(Agent):
    def respond(self, turn):
        return self.ufun


class Impatient(Agent):
    def respond(self, turn):
        self.asked = self.ask_predictor()
        self.asked.close()
        return self.asked.high


class Wordy(Agent):
    def respond(self, turn):
        raise ValueError("so " * MAX_REASON)


def reason(agent):
    with pytest.raises((AttributeError, ValueError)) as raised:
        Sparring(agent, "job_offer", seat=0)
    return explain(raised.value)


@pytest.mark.parametrize(
    ("agent", "hint"),
    [(Early, "use it in on_start"), (FromNegmas, "self.utility"), (Impatient, "Await the call")],
)
def test_a_common_slip_gets_a_hint(agent, hint):
    assert hint in reason(agent)


def test_a_long_reason_keeps_the_line_of_the_agents_own_code():
    text = reason(Wordy)
    assert len(text) == MAX_REASON
    assert text.endswith(f"(test_mistakes.py, line {Wordy.respond.__code__.co_firstlineno + 1})")


def test_one_name_without_a_comma_is_one_name():
    class Bare(Agent):
        rules, utilities = "anl2024", "additive"

        def respond(self, turn):
            return WalkAway()

    assert (hello_for(Bare).rules, hello_for(Bare).utilities) == (("anl2024",), ("additive",))
    Bare.rules = ("anl",)
    with pytest.raises(InputError, match="rules must name some of private, anl2024, uncertain"):
        hello_for(Bare)
