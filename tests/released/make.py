"""Store one task of each kind, and the interface, as a release made them.

    PYTHONPATH=RELEASE/src:tests python -m released.make NAME

RELEASE is a checkout of the release. This writes tests/released/NAME/, which is never edited afterwards.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from released import interface, stored
from support import PLAN, Waypost, git

from waypost import Task

waypost = Waypost()

MAIL = """\
# Replace the mail client

Goal: Send all mail through the new client.

## Rules
- Never push to main.

## Success criteria
- No module imports the old client.

## Steps
- [x] 1. Read the old client
- [ ] 2. Write the new client
  - Writes: `mail.txt`
  - Verify: `git --version`
- [ ] 3. Port the newsletter
- [ ] 4. Port the receipts
  Keep the subject lines as they are.
- [ ] 5. Port the reminders
- [ ] 6. Remove the old client
"""

PIPELINE = """\
goal = "Sort the animals."
rules = ["Never guess."]

[[phase]]
name = "survey"
prompt = "List what there is."
writes = ["survey.txt"]

[[phase]]
name = "count"
prompt = "Count the letters."
each = "animals.txt"
schema = "count.json"

[[phase]]
name = "rate"
prompt = "Rate the count."
each = "count"
"""

AGENT = """\
import sys
if "bee" in sys.stdin.read().splitlines()[-1]:
    sys.exit("cannot count this one")
print('{"letters": 3}')
"""

JAPANESE = """\
# 請求書の移行

Goal: 請求書を新しい形式に移す。

## Rules
- 本番のデータベースには触らないこと。

## Steps
- [ ] 1. 古い形式を調べる
- [ ] 2. 変換を書く
- [ ] 3. 結果を確かめる
"""


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def plan():
    git("init", "--quiet", "--template=", "--initial-branch=work")
    git("config", "core.logAllRefUpdates", "false")
    write("mail.md", MAIL)
    git("add", ".")
    git("commit", "--quiet", "--message", "Plan")
    waypost("start", "mail.md", "--rule", "Keep the public names.")
    waypost("trust")
    waypost("done", 2, code=3)
    write("mail.txt", "the new client\n")
    waypost("done", 2, "--summary", "Wrote the client")
    task = Task.open()
    task.retire(task.rule("Ask before adding a dependency."))
    task.retire(task.decide("Use a queue", "mail can wait"))
    waypost("rule", "Log no addresses.")
    waypost("decide", "Retry three times", "--why", "the relay drops connections")
    waypost("skip", 3, "--reason", "The newsletter has ended")
    waypost("block", 4, "--reason", "Needs the new template")
    waypost("reopen", 4, "--reason", "The template has come")
    waypost("done", 5, "--early", "It is smaller", "--output", '{"ported": 2}')
    edited = Path("mail.md").read_text(encoding="utf-8")
    write("mail.md", edited.replace("- [ ] 6. Remove", "- [ ] 6. Tell the support team\n- [ ] 7. Remove"))
    waypost("replan")
    waypost("readback", 4, "Receipts are next")
    waypost("note", "Refunds are ported; orders are left")
    waypost("resume", env=os.environ | {"WAYPOST_CONVERSATION": stored.CONVERSATION})


def review():
    write("plan.md", PLAN)
    waypost("start", "plan.md", "--review")
    waypost("done", 1, "--summary", "Wrote it")
    waypost("approve", 1)
    waypost("done", 2, "--summary", "First try")
    waypost("reopen", 2, "--reason", "It drops comments")
    waypost("done", 2, "--summary", "Second try")


def pending_skip():
    write("plan.md", PLAN)
    waypost("start", "plan.md", "--review")
    waypost("skip", 1, "--reason", "There is one already")


def records_from_a_file():
    write("tickets.csv", 'ticket,text\nT-1,Late parcel\nT-2,"Wrong size, twice"\nT-3,Refund\nT-4,Thanks\nT-5,Broken\n')
    waypost("start", "--records", "tickets.csv", "--id-field", "ticket", "--goal", "Route each ticket.")
    waypost("done", "T-1", "--output", '{"team": "post", "cost": 23.9}')
    waypost("block", "T-2", "--reason", "No order number")
    waypost("skip", "T-3", "--reason", "A duplicate")
    waypost("next", "--worker", "w1", "--lease", 9 * 10**8)  # so that no answer depends on the date


def records_from_an_iterable():
    task = Task.start(({"n": n} for n in range(40)), name="squares", goal="Square each number.")
    while (unit := task.next()).data["n"] < 25:
        task.done(unit.id, output=[unit.data["n"] ** 2, None, "a\u2028b\r\n"])


def pipeline():
    write("job.toml", PIPELINE)
    write("animals.txt", "ant\nbee\ncat\ndog\nelk\n")
    write("count.json", '{"type": "object", "required": ["letters"]}')
    waypost("start", "job.toml")
    write("survey.txt", "five animals\n")
    waypost("done", Task.open().next().id, "--summary", "Five")
    waypost("run", "--limit", 3, "--", "python", "-c", AGENT, code=None)


def rescued():
    turns = [
        "User: Move the settings to TOML. Never edit the vendor folder.",
        "Assistant: I have moved the first file, and will now do the second.",
        "User: Keep the comments too.",
    ]
    write("chat.txt", "\n\n".join(turns) + "\n")
    waypost("rescue", "chat.txt", "--save", "settings")


def shelved():
    write("plan.md", PLAN)
    waypost("start", "plan.md")
    waypost("done", 1)
    waypost("shelve")


def complete():
    write("plan.md", PLAN)
    waypost("start", "plan.md")
    waypost("done", "1..6", "--summary", "Caught up")
    waypost("skip", 7, "--reason", "The user tags it")


def repaired():
    task = Task.start(["a", "b", "c", "d"], name="letters", goal="Raise each letter.", rules=["Keep the order."])
    for id in "123":
        task.done(id, output=id)
    (output,) = Path(".waypost/tasks/letters").rglob("output.jsonl")
    first, _, third = output.read_bytes().splitlines(keepends=True)
    output.write_bytes(first + b"\xff not JSON\n" + third + b'{"id": "4", "re')
    waypost("check", "--repair", code=None)


def japanese():
    write("計画.md", JAPANESE.replace("\n", "\r\n"), "cp932")
    waypost("start", "計画.md", "--encoding", "cp932", "--name", "invoices")
    waypost("done", 1, "--summary", "形式は三つある", "--output", '{"形式": ["甲", "乙", "丙"]}')
    waypost("decide", "日付は西暦にする", "--why", "並べ替えやすい")
    waypost("note", "甲は終わった。乙と丙が残っている")


KINDS = (
    *(plan, review, pending_skip, records_from_a_file, records_from_an_iterable, pipeline),
    *(rescued, shelved, complete, repaired, japanese),
)


def main(release):
    folder = Path(__file__).resolve().parent / release
    (folder / "tasks").mkdir(parents=True)
    kept = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", "LANG": "C.UTF-8"}
    kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, os.environ["PYTHONPATH"].split(os.pathsep)))
    kept |= {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    os.environ.clear()
    os.environ.update(kept)
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as project:
            os.environ["HOME"] = home
            os.chdir(project)
            kind()
            files = stored.pack(Path.cwd())
            (task,) = os.listdir(".waypost/tasks")
            answers = {"as left": [[words, stored.ask(words)] for words in stored.questions(task)]}
            stored.remove_ignored(task)
            answers["cloned"] = [[words, stored.ask(words)] for words in stored.questions(task)]
            save(folder / "tasks" / f"{kind.__name__}.json", {"task": task, "files": files, "answers": answers})
            os.chdir(folder)
    save(folder / "interface.json", {part: describe() for part, describe in interface.PARTS.items()})


def save(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="ascii")


if __name__ == "__main__":
    main(sys.argv[1])
