import shlex

from negobus_services.conformance.run import Options, run_checks
from negobus_services.runs.entrants import Entrant

HELLO = """echo '{"type": "hello", "protocol": 1}'"""


async def first_failure(script, seconds=60):
    found, entrant = [], Entrant.parse(f"stdio:sh -c {shlex.quote(script)}")
    await run_checks(entrant, Options(None, None, 60, seconds, ["both-seats"]), print, found.append)
    return next(result for result in found if result.result == "failed")


async def test_lines_that_are_no_messages_reach_the_log_and_the_programs_signal_is_the_agents():
    failed = await first_failure(f"""{HELLO}; read -r _; echo thinking; echo '{{"type": '; kill -SEGV $$""")
    assert "died of signal 11" in failed.problem
    assert failed.output[0] == "thinking"
    assert failed.output[1].startswith("not sent, because it is not one message on one line")


async def test_a_program_that_begins_with_another_message_is_told_to_say_hello():
    failed = await first_failure("""echo '{"type": "ready"}'; read -r _""")
    assert "must first print a hello" in failed.output[-1]
