import pytest

from negobus import InputError
from negobus.scenarios.plain_toml import read_toml

CLEAN = 'steps = 5\nagents = ["Zoë"]\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace(" ", "\xa0").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "run.toml").write_bytes(data)
    assert read_toml(tmp_path / "run.toml") == {"steps": 5, "agents": ["Zoë"]}


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("rules = “open”", r"the character '\u201c'"),
        ("steps =\u200b 5", r"the character '\u200b'"),
        (r'out = "C:\Users\me"', "Windows path"),
        ("seconds = 0,5", "decimal point"),
        ("rules = open", 'text in "quotes"'),
    ],
)
def test_a_syntax_error_names_its_file_line_and_likely_cause(tmp_path, line, hint):
    (tmp_path / "run.toml").write_bytes(f"seed = 1\n{line}\n".encode())
    with pytest.raises(InputError, match=r"run\.toml: it is not TOML: .*line 2") as refusal:
        read_toml(tmp_path / "run.toml")
    assert hint in str(refusal.value)
