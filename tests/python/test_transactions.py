import threading

import pytest
from conftest import KILLER, processes_with, until

from blastwall import Conflict, Error, Run


@pytest.fixture
def options(options, ws):
    (ws / "file").write_text("old\n")
    return options | {"transaction": True}


def test_diff_commit_undo_and_rollback(run, ws):
    run.exec("echo new >file; touch added")
    diff = run.diff()
    assert [(change.path, change.change) for change in diff.changes] == [("added", "added"), ("file", "modified")]
    assert "-old\n+new\n" in diff.patch and (ws / "file").read_text() == "old\n"
    assert (run.commit(), (ws / "file").read_text()) == (2, "new\n")
    assert (run.undo(), (ws / "file").read_text()) == (2, "old\n")
    with pytest.raises(Error, match="no commit to undo"):
        run.undo()
    run.exec("rm file")
    run.rollback()
    assert run.diff().changes == []


def test_leaving_the_block_commits(options, ws):
    with Run(**options) as run:
        run.exec("echo new >file")
    assert (ws / "file").read_text() == "new\n"
    assert run.undo() == 1


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_exception_rolls_back(options, ws, kind):
    with pytest.raises(kind), Run(**options) as run:
        run.exec("echo new >file")
        raise kind
    assert ((ws / "file").read_text(), run.diff().changes, run.status()) == ("old\n", [], "completed")


def test_a_kill_commits_nothing_and_says_so(options, ws, caplog):
    with Run(**options) as run:
        run.exec("echo new >file")
        run.exec(KILLER)
    assert (ws / "file").read_text() == "old\n"
    assert "kept for diff()" in caplog.text


def test_a_conflict_loses_neither_side(options, ws):
    with pytest.raises(Conflict, match="file"), Run(**options) as run:
        run.exec("echo new >file")
        (ws / "file").write_text("mine\n")
    assert (ws / "file").read_text() == "mine\n"
    assert run.diff().changes[0].conflict


def test_end_leaves_the_changes_for_review(options, door, ws):
    with Run(**options) as run:
        run.exec("echo new >file")
        run.end()
    with Run.attach(run.id, **door) as reviewer:
        assert len(reviewer.diff().changes) == 1
    assert (ws / "file").read_text() == "old\n"
    assert reviewer.commit() == 1


def test_leaving_the_block_stops_another_threads_call(options, ws, nap):
    with Run(**options) as run:
        run.exec("echo new >file")
        thread = threading.Thread(target=run.exec, args=[nap])
        thread.start()
        until(lambda: set(processes_with(*nap)) - set(processes_with("--run")))
    thread.join()
    assert (ws / "file").read_text() == "new\n"


def test_no_transaction(options):
    with Run(**options | {"transaction": False}) as run:
        for action in (run.commit, run.rollback):
            with pytest.raises(Error, match="transaction"):
                action()
