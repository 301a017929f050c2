"""The other tests of tasks need git, which Wine lacks."""

import pytest

from support import finish

pytestmark = pytest.mark.windows


def test_of_two_agents_that_race_for_a_task_one_gets_it_and_its_end_frees_the_next(agent, tmp_path):
    lead, *workers = (agent(name, folder=tmp_path) for name in ("lead", "ann", "bob"))
    plan = "- {key: a, title: Schema, files: [db/]}\r\n- {key: b, title: Routes, after: [a]}\r\n"
    lead.run("task", "plan", "-", stdin=plan)
    takers = [one.start("task", "take", "--id", "a") for one in workers]
    (winner,) = (one for one, taker in zip(workers, takers, strict=True) if finish(taker).status == 0)
    assert [one.holder for one in lead.api().reservations.list()] == [winner.name]
    winner.run("task", "done", "--id", "a", "--body", "Done")
    assert "Schema" in lead.run("next").out
    assert winner.json("task", "take")["title"] == "Routes"
