from support import git, kinds


def test_a_report_is_not_taken_for_unrecorded_work(started, waypost, project):
    git("init", "-q")
    waypost("done", "1")
    waypost("report")
    assert kinds(waypost.json("check")) == []
    (project / "page.html").write_text("work")
    assert kinds(waypost.json("check")) == ["unrecorded-work"]
