import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from negobus import InputError
from negobus_services.runs.store import FILE_NAME, Damaged, Store, Writer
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


def writer(folder):
    plan = plan_for("abc", 4)
    return Writer(folder, plan.settings, plan.scenarios)


def test_a_reader_that_is_left_open_does_not_hold_up_a_writer(sound, tmp_path, monkeypatch):
    monkeypatch.setattr("negobus_services.runs.store.PAGE", 5)
    folder = shutil.copytree(sound, tmp_path / "run")
    with Store(folder) as reader:
        rows = reader.rows()
        first = next(rows)
        with writer(folder) as store:
            store.set_meta("sittings", "2")
        assert [first.id, *(row.id for row in rows)] == list(range(48))
    assert [path.name for path in folder.iterdir()] == [FILE_NAME]


def test_a_reader_does_not_mix_rows_from_before_and_after_a_change(sound, tmp_path, monkeypatch):
    monkeypatch.setattr("negobus_services.runs.store.PAGE", 5)
    folder = shutil.copytree(sound, tmp_path / "run")
    with Store(folder) as reader, writer(folder) as store:
        rows = reader.rows()
        next(rows)
        store.replan(store.settings, store.scenarios, {})
        store.confirm()
        with pytest.raises(InputError, match="read it again"):
            list(rows)


def test_a_second_writer_is_refused(tmp_path):
    with writer(tmp_path), pytest.raises(InputError, match="another command is writing"):
        writer(tmp_path)


def test_a_store_that_another_program_has_locked_is_refused(sound, tmp_path, monkeypatch):
    monkeypatch.setattr("negobus_services.runs.store.BUSY_SECONDS", 0)
    folder = shutil.copytree(sound, tmp_path / "run")
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        db.execute("BEGIN EXCLUSIVE")
        for opener in (Store, writer):
            with pytest.raises(InputError, match="close the other program"):
                opener(folder)


@pytest.mark.parametrize("opener", [Store, writer])
def test_a_name_that_no_folder_can_have_is_refused(tmp_path, opener):
    with pytest.raises(InputError, match="File name too long"):
        opener(tmp_path / ("x" * 300))


def test_a_folder_that_may_not_be_written_is_refused(tmp_path, monkeypatch):
    tmp_path.chmod(0o555)
    if os.geteuid() == 0:  # who may write anywhere
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(InputError, match="change its permissions"):
        writer(tmp_path)
