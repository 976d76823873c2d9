import pytest

from negobus import InputError
from negobus_services.system import extras


def test_half_an_extra_counts_as_none(monkeypatch, tmp_path):
    (tmp_path / "only_a_folder").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(extras.EXTRAS, "whole", ("numpy", "msgspec"))
    monkeypatch.setitem(extras.EXTRAS, "half", ("numpy", "not_installed", "only_a_folder"))
    extras.require("whole", "counting")
    assert extras.missing("half") == ["not_installed", "only_a_folder"]
    with pytest.raises(InputError, match=r"counting needs the extra `half`.*pip install '\.\[half\]'"):
        extras.require("half", "counting")


@pytest.mark.parametrize(("count", "names"), [(1, "no_a"), (2, "no_a and no_b"), (3, "no_a, no_b and no_c")])
def test_the_refusal_lists_what_is_missing(count, names, monkeypatch):
    monkeypatch.setitem(extras.EXTRAS, "absent", ("no_a", "no_b", "no_c")[:count])
    with pytest.raises(InputError, match=f"of which {names} cannot be found"):
        extras.require("absent", "counting")
