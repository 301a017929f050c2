"""Projects on one exchange, whose agents may have the same names."""

import pytest

from support import git, repository


@pytest.fixture
def member(agent, tmp_path):
    """Makes a known agent, in a worktree of its own of that project."""

    def make(project, name, folder=None):
        main, tree = tmp_path / project, tmp_path / f"{project}-{folder or name}"
        git(main if main.exists() else repository(main), "worktree", "add", "--detach", tree)
        made = agent(name, folder=tree)
        made.api().sync()
        return made

    return make


def test_project_is_the_agents_of_the_senders_project_unless_a_group_has_that_name(member):
    lead = member("shop", "lead")
    member("blog", "writer")
    assert "@project reaches nobody but you" in lead.fails(3, "send", "--to=@project", "--subject=s")
    member("shop", "builder")
    member("shop", "tester")
    assert [copy.to for copy in lead.api().send("@project", "s")] == ["builder", "tester"]
    assert [copy.to for copy in lead.api().send("@all", "s")] == ["builder", "tester", "writer"]
    motion = lead.json("create-motion", "--title=Ship", "--participant=@project")
    assert motion["participants"] == ["builder", "tester"]
    lead.run("group", "add", "project", "writer")
    assert [copy.to for copy in lead.api().send("@project", "s")] == ["writer"]
