import re

from negobus.log import get_logger


def test_a_record_is_one_line_of_sorted_fields_and_then_its_traceback(caplog):
    try:
        raise ValueError("the cause")
    except ValueError:
        get_logger("some").exception("fell 5%", where="a b", negotiation="n-1", count=3)
    line, first, *_, last = caplog.messages[0].split("\n")
    assert re.fullmatch(r"[\d-]+T[\d:.]+Z \[error    \] fell 5% count=3 negotiation=n-1 where='a b'", line)
    assert (first, last) == ("Traceback (most recent call last):", "ValueError: the cause")
