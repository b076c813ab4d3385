"""What an agent is told in advance: the standing preamble for when no hook runs, and the skill."""

PREAMBLE = """\
waypost keeps your place in a long job, because your context can be cut without warning.

- If you were on a task, or are asked to continue one, run `waypost resume` first, and after a summary
  with no waypost brief. A reviewer runs `waypost status` and leaves the task alone.
- To begin: `waypost start PLAN.md`, or `waypost start --goal "GOAL" --step "STEP" ...`. To continue a lost
  conversation that had no task: `waypost rescue`.
- Run `waypost done ID` after every step: it ticks the plan. Chain it with `&&`.
- The user's later words outrank the files. If they change the plan, edit it and run `waypost replan --safe`.
- Task or no task: `waypost rule "TEXT"` for a lasting order (never for where to stop), `waypost decide "TEXT"`
  for a choice. If the user lifts a rule: `waypost retire --said "THEIR WORDS" ID` (ids: `show`).
  To enforce a rule, add `--deny "git push"` or `--protect "vendor/**"`.
"""

_SKILL_BODY = """\
# waypost

Each reply gives the next step. Trust it over your memory; the user's later words outrank both.

| When | Run |
|---|---|
| You have a plan | `waypost start PLAN.md` |
| There is no file | `waypost start --goal "GOAL" --step "STEP" ...` |
| You have records | `waypost start --records FILE --goal "GOAL"` |
| You finished a unit | `waypost done ID --summary "WHAT"` |
| You stop midway | `waypost note "HOW FAR"` |
| The plan changes | Edit it, then `waypost replan --safe`; or `waypost add "STEP"` |
| Something was settled | `waypost decide "WHAT" --why "REASON"` |
| The user sets a lasting rule | `waypost rule "THEIR WORDS"` |
| It forbids a command or edits | Add `--deny "git push"` or `--protect "vendor/**"` |
| They lift one | `waypost retire --said "THEIR WORDS" ID` |
| You are lost, or asked to continue | `waypost resume`; with no task, `waypost rescue` |
| You need earlier words | `waypost recall WORDS` |
| You only review | `waypost status` |

Chain these with `&&` to save calls. Exit code 3 is a refusal: the reply says how to go on.
Never edit `.waypost/`. If a reply says to ask the user, do not run that command yourself.
"""

SKILL = f"""\
---
name: waypost
description: Keeps your place in a long job. Use for a plan of several steps or many records, to continue earlier \
work, or when you have lost track. Skip it if your instructions have a waypost section.
---
<!-- Written by `waypost install`; `waypost uninstall` removes it. -->

{_SKILL_BODY}"""

# A plugin has no preamble. This description is all that it adds to a conversation that has no use for waypost.
PLUGIN_SKILL = f"""\
---
name: waypost
description: Keeps your place and the user's rules when your context is cut. Use for a plan of several steps or many \
records, when the user sets a lasting rule, to continue earlier work, or when you have lost track. Skip it if your \
instructions have a waypost section.
---

{_SKILL_BODY}"""
