import numpy as np
import pytest

from jaxrts.store import Journal, journal, open_run, optional_run
from jaxrts.store.outputs import write_folder_once, write_once, written


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_SAVES", 3600)
    with open_run(tmp_path, "job", {}) as run:
        yield run


def note(job, *numbers):
    job.note(np.array(numbers), [10 * np.array(numbers)])


def recalled(job):
    """The outcomes of those of the games 0 to 5 that the job need not play."""
    known = job.recall(np.arange(6), [outcomes := np.zeros(6, int)])
    return outcomes[known].tolist()


@pytest.mark.parametrize("name", ["count", "count.json"])
def test_steps_are_saved_when_due_and_at_an_interruption(run, monkeypatch, name):
    with pytest.raises(KeyboardInterrupt), Journal(run, name) as job:
        job.checkpoint(1)
        assert Journal(run, name).restore(0) == 0
        with monkeypatch.context() as patch:
            patch.setattr(journal, "SECONDS_BETWEEN_SAVES", 0)
            job.checkpoint(2)
        job.checkpoint(3)
        assert Journal(run, name).restore(0) == 2
        raise KeyboardInterrupt
    assert Journal(run, name).restore(0) == 3
    assert run.read_json("count.json") == (None if name == "count" else 3)


def test_games_are_kept_through_several_kills_until_their_step_ends(run):
    with Journal(run, "count") as job:
        note(job, 1, 2)
    with Journal(run, "count") as job:
        assert recalled(job) == [10, 20]
        note(job, 3)
    with Journal(run, "count") as job:
        assert recalled(job) == [10, 20, 30]
        job.checkpoint(3)
        note(job, 4)
    with Journal(run, "count") as job:
        assert (job.restore(0), recalled(job)) == (3, [40])
        job.append({"games": [4]})
        note(job, 5)
    assert recalled(Journal(run, "count")) == [50]


def test_games_are_not_dropped_before_the_state_that_holds_them_is_saved(run, monkeypatch):
    saved = []
    monkeypatch.setattr(run, "save", lambda name, _: saved.append(name))
    with Journal(run, "count") as job:
        job.checkpoint(1)
        note(job, 2)
    assert saved == ["count", "games"]


def test_without_a_folder_nothing_is_stored_or_even_prepared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with optional_run(None, "job", pytest.fail) as run:
        with Journal(run, "count") as job:
            job.checkpoint(1)
            job.append({"games": [1]})
            note(job, 2)
        job = Journal(run, "count")
        assert (job.restore(0), list(job.chunks()), recalled(job)) == (0, [], [])
        write_folder_once(run, "learners", pytest.fail)
        assert not written(
            plot=run.write_bytes("plot.png", pytest.fail),
            table=run.write_csv("table.csv", [], map(pytest.fail, "a")),
            result=run.write_json("result.json", object()),
            policy=write_once(run, "policy.json", pytest.fail),
            stage=run.subfolder("stage"),
        )
    assert not list(tmp_path.iterdir())
