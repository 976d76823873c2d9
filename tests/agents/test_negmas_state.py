"""Each negotiation finds what a negotiator keeps outside its object as a fresh process would."""

import random
import sys
import textwrap
from types import ModuleType

import numpy as np
import pytest

from negobus import load_scenario
from negobus.testing import Sparring
from negobus_agents.loading import load_agent
from tests.harness import needs_negmas

needs_negmas()

from negmas.sao import ResponseType, SAONegotiator, SAOResponse  # noqa: E402

JOB = load_scenario("job_offer")
OFFER = tuple(issue.values[0] for issue in JOB.issues)

COUNTER = """
import collections, dataclasses, enum, functools, itertools, logging, random, threading
import numpy as np
from negmas.sao import ResponseType, SAONegotiator, SAOResponse

class Base(SAONegotiator):
    def __call__(self, state, dest=None):
        return SAOResponse(ResponseType.REJECT_OFFER, state.current_offer, {"text": str(self.count())})
"""

HELPER = "seen = []\ndef count():\n    seen.append(1)\n    return len(seen)\n"

WAYS_TO_COUNT = {
    "a list through self and the class": """
        class N(Base):
            seen = []
            def count(self):
                assert self.seen is N.seen is type(self).seen
                self.seen.append(1)
                return len(N.seen)""",
    "a number on the class": """
        class N(Base):
            turns = 0
            def count(self):
                N.turns += 1
                return self.turns""",
    "an attribute that play creates": """
        class N(Base):
            def count(self):
                Base.turns = getattr(Base, "turns", 0) + 1
                return self.turns""",
    "what a base class makes": """
        class Maker(Base):
            def __init_subclass__(cls):
                cls.seen = collections.defaultdict(lambda: np.zeros(1, int))
        class N(Maker):
            def count(self):
                N.seen["turns"] += 1
                return self.seen["turns"][0]""",
    "a helper class": """
        class Tally:
            seen = set()
            @classmethod
            def add(cls):
                cls.seen.add(len(cls.seen))
                return len(cls.seen)
        class N(Base):
            @property
            def tally(self):
                return Tally()
            def count(self):
                return self.tally.add()""",
    "an object beside a lock, a logger and an enum": """
        class Mood(enum.Enum):
            CALM = 1
        @dataclasses.dataclass
        class Tally:
            turns: int = 0
            mood: Mood = Mood.CALM
            lock: object = dataclasses.field(default_factory=threading.Lock)
            log: object = logging.getLogger("tally")
        class N(Base):
            tally = Tally()
            def count(self):
                with self.tally.lock:
                    N.tally.turns += self.tally.mood is Mood.CALM
                return self.tally.turns""",
    "a global that the class also names": """
        SEEN = []
        class N(Base):
            seen = SEEN
            def count(self):
                SEEN.append(1)
                return len(self.seen)""",
    "a global that is assigned": """
        turns = 0
        class N(Base):
            def count(self):
                global turns
                turns += 1
                return turns""",
    "a default argument": """
        class N(Base):
            def count(self, seen=[]):
                seen.append(1)
                return len(seen)""",
    "a closure": """
        def counter(turns=0):
            def count(self):
                nonlocal turns
                turns += 1
                return turns
            return count
        class N(Base):
            count = counter()""",
    "a cached function": """
        @functools.cache
        def seen():
            return []
        class N(Base):
            def count(self):
                seen().append(1)
                return len(seen())""",
    "a singleton": """
        class Tally:
            only = None
            def __new__(cls):
                cls.only = cls.only or super().__new__(cls)
                return cls.only
        Tally().turns = 0
        class N(Base):
            def count(self):
                Tally().turns += 1
                return Tally().turns""",
    "a list beside what cannot be copied": """
        class Odd(Exception):
            def __init__(self, a, b):
                super().__init__(a)
        class N(Base):
            odd, seen = Odd(1, 2), []
            def count(self):
                N.seen.append(self.odd)
                return len(self.seen)""",
    "another module": """
        from . import helper
        class N(Base):
            def count(self):
                return helper.count()""",
    "a module that is first imported in play": """
        class N(Base):
            def count(self):
                from . import helper
                return helper.count()""",
    "a module that a method imports again": """
        from . import helper as _
        class N(Base):
            def count(self):
                from .helper import count
                return count()""",
}


@pytest.fixture
def negotiator_from(tmp_path, monkeypatch):
    """Gives the agent for the class N in some code, which is saved in a package beside HELPER."""
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def load(code):
        package = tmp_path / "counting_team"
        package.mkdir()
        (package / "__init__.py").touch()
        (package / "helper.py").write_text(HELPER)
        (package / "counting.py").write_text(COUNTER + textwrap.dedent(code))
        return load_agent(f"{package / 'counting.py'}:N")

    yield load
    for name in [name for name in sys.modules if name.startswith("counting")]:
        del sys.modules[name]


@pytest.mark.parametrize("code", WAYS_TO_COUNT.values(), ids=WAYS_TO_COUNT)
def test_negotiations_at_once_and_in_turn_each_count_their_own_turns(negotiator_from, code):
    agent = negotiator_from(code)
    first, second = Sparring(agent, JOB), Sparring(agent, JOB)
    assert [game.offer(OFFER).text for game in (first, second, first, first, second)] == list("11232")
    first.walk_away()
    assert Sparring(agent, JOB).offer(OFFER).text == "1"


def test_what_the_caller_sets_on_the_class_is_where_each_negotiation_starts(negotiator_from):
    agent = negotiator_from(WAYS_TO_COUNT["a list through self and the class"])
    agent.negotiator_class.seen.extend("ab")
    assert Sparring(agent, JOB).offer(OFFER).text == "3"
    assert agent.negotiator_class.seen == ["a", "b"]


def test_a_library_that_extends_its_path_as_tensorflow_does_is_not_copied(
    negotiator_from, tmp_path, monkeypatch
):
    library = ModuleType("big_library")
    library.__path__ = [str(tmp_path / "site-packages" / name) for name in ("keras/api", "big_library")]
    library.calls = []
    monkeypatch.setitem(sys.modules, "big_library", library)
    agent = negotiator_from("""
        import big_library
        class N(Base):
            def count(self):
                big_library.calls.append(1)""")
    Sparring(agent, JOB).offer(OFFER)
    assert library.calls == [1]


def test_a_test_can_spy_through_a_list_in_the_function_that_defines_the_negotiator():
    seen = []

    class Spy(SAONegotiator):
        turns = 0

        def __call__(self, state, dest=None):
            Spy.turns += 1
            seen.append((self.turns, state.current_offer))
            return SAOResponse(ResponseType.REJECT_OFFER, OFFER)

    for _ in range(2):
        Sparring(Spy, JOB).offer(OFFER)
    assert seen == [(1, OFFER)] * 2


def test_a_test_can_spy_by_wrapping_a_method_whose_own_closure_is_still_copied(negotiator_from):
    agent, seen = negotiator_from(WAYS_TO_COUNT["a closure"]), []
    count = agent.negotiator_class.count
    agent.negotiator_class.count = lambda self: seen.append(count(self))
    for _ in range(2):
        Sparring(agent, JOB).offer(OFFER)
    assert seen == [1, 1]


def test_trying_the_parameters_leaves_no_trace(negotiator_from):
    code = """
        class N(Base):
            made = 0
            def __init__(self, step, **others):
                super().__init__(**others)
                N.made += step
            def count(self):
                return self.made"""
    negotiator = negotiator_from(code).negotiator_class
    assert Sparring(negotiator, JOB, params={"step": 1}).offer(OFFER).text == "1"


def test_functions_imported_from_the_global_generators_still_follow_the_seed(negotiator_from):
    code = """
        from random import randrange
        from numpy.random import randint
        class N(Base):
            def count(self):
                return randrange(10**9), randint(10**9)"""
    agent = negotiator_from(code)
    first, again, other = (Sparring(agent, JOB, seed=seed).offer(OFFER).text.split() for seed in (1, 1, 2))
    assert first == again and first[0] != other[0] and first[1] != other[1]


@pytest.mark.parametrize("make", [random.Random, np.random.default_rng, np.random.RandomState])
def test_a_generator_keeps_its_own_seed_and_otherwise_follows_that_of_the_negotiation(make):
    class Dice(SAONegotiator):
        seeded, unseeded = make(2024), make()

        def __call__(self, state, dest=None):
            text = f"{Dice.seeded.random()} {Dice.unseeded.random()}"
            return SAOResponse(ResponseType.REJECT_OFFER, OFFER, {"text": text})

    first, again, other = (Sparring(Dice, JOB, seed=seed).offer(OFFER).text.split() for seed in (1, 1, 2))
    assert first[0] == other[0] == str(make(2024).random())
    assert first[1] == again[1] != other[1]
