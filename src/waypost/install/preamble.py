"""What an agent is told in advance: the standing preamble for when no hook runs, and the skill."""

PREAMBLE = """\
waypost keeps your place in a long job, in files, because your context can be cut without warning.

- If you were working on a waypost task, or are asked to continue one, run `waypost resume` first.
  Anyone else, such as a reviewer, uses `waypost status` and leaves the task alone.
- Asked to work through a plan with waypost? Run `waypost start PLAN.md`. Asked to continue a lost conversation
  that had no task? Run `waypost rescue`.
- In a task, trust the files over your memory. Run `waypost resume` after a summary, and before you say that the
  task is finished.
- In a task, run `waypost done ID` after every step. Record rules and decisions as they are made:
  `waypost rule "TEXT"`, `waypost decide "TEXT" --why "REASON"`. If the user withdraws a rule, record that
  with `decide`, and ask them to retire it.
"""

SKILL = """\
---
name: waypost
description: Keeps your place in a long job through compaction and crashes. Use when working through a plan of \
several steps or many records, when asked to continue earlier work, or when you have lost track of the job.
---
<!-- Written by `waypost install`; `waypost uninstall` removes it. -->

# waypost

Every reply stands alone and ends with the command to run next. Trust it over your memory.

| When | Run |
|---|---|
| You are asked to carry out a plan | `waypost start PLAN.md` |
| You are asked to work through records | `waypost start --records FILE --goal "GOAL"` |
| You need the next unit | `waypost next` |
| You finished one (every time, never in batches) | `waypost done ID --summary "WHAT YOU DID"` |
| You are part of the way through one | `waypost note "HOW FAR"` |
| Something was settled | `waypost decide "WHAT" --why "REASON"` |
| The user gave a standing order | `waypost rule "THEIR WORDS"` |
| You lost your place, or are asked to continue | `waypost resume` |
| You need exact words from before a compaction | `waypost recall WORDS` |
| A conversation died, and it had no task | `waypost rescue` |
| You are only looking or reviewing | `waypost status` |

Exit code 3 is a refusal: read the reply, which says how to go on. Never edit `.waypost/` by hand.
If a reply says to ask the user, ask, and do not run that command yourself.
"""
