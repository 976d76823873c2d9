import shutil

import pytest

from negobus_services.runs.store import FILE_NAME, Damaged, Store
from tests.harness import negobus, refusal
from tests.stored_runs import plan_for, row, store_rows

PAGE = 4096


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    plan = plan_for("abc", 4)
    return store_rows(tmp_path_factory.mktemp("run"), plan, map(row, range(plan.size)))


def spoiled(sound, folder, change):
    path = shutil.copytree(sound, folder) / FILE_NAME
    path.write_bytes(change(path.read_bytes()))
    return folder


def read_all(folder):
    with Store(folder) as store:
        whole = [(store.row(id), store.trace(id), store.trace_is_intact(id)) for id in store.ids()]
        return whole, list(store.rows()), store.count(), store.count_faults()


def test_whichever_page_is_lost_reading_says_that_the_store_is_damaged(sound, tmp_path):
    assert read_all(sound)[2] == 48
    for start in range(0, (sound / FILE_NAME).stat().st_size, PAGE):

        def lose(data, start=start):
            return data[:start] + b"\xa5" * PAGE + data[start + PAGE :]

        with pytest.raises(Damaged):
            read_all(spoiled(sound, tmp_path / str(start), lose))


@pytest.mark.parametrize("word", [b'"advantages"', b'"entrants"', b'"issues"'])
@pytest.mark.parametrize("filler", [b"x", b"\xff"])
def test_text_that_no_longer_decodes_is_damage(sound, tmp_path, word, filler):
    folder = spoiled(sound, tmp_path / "run", lambda data: data.replace(word, filler * len(word)))
    with pytest.raises(Damaged):
        read_all(folder)


def test_commands_name_the_damage(sound, tmp_path):
    folder = spoiled(sound, tmp_path / "run", lambda data: data.replace(b'"advantages"', b"x" * 12))
    assert "run.sqlite is damaged" in refusal("results", folder)
    assert "it cannot be read" in negobus("verify", folder, code=1).stdout
