"""What each way of surviving context loss puts back in front of an agent. It measures the mechanism, not a model.

One scripted agent works through generated jobs. All that it believes is parsed afresh, every turn, from its standing
prompt and its context. The harness keeps the truth and scores the work that was done, whatever was recorded.

The assumptions, each of which moves the figures:

The job (jobs.py)
- The steps are in plan.md, in a git repository, in every arm. Two in three leave a file. The rest, like sending a
  message, leave no trace, so nobody can tell afterwards that they were done. No step has a verify command.
- Rules and decisions are spoken, not in the plan. Each bears on every later step. All fit in one reply of
  waypost, which repeats only the newest five decisions.

The agent (agent.py, belief.py)
- It reads and obeys perfectly, and records a rule or decision at once: no loss falls between hearing and recording.
- It recovers when it is asked to continue, or when its context does not say what the next step is. Otherwise it has no
  feeling of having forgotten, and it believes a summary.
- The newest statement of its place wins. A list of rules from files replaces those that it remembers, but the user's
  withdrawal of a rule, while in view, outranks any list.
- It never redoes a step that it can see itself doing, or whose file it has seen. It looks at the files when it is
  told to, or has nothing else to go by.

The losses (losses.py)
- They come after the same number of pieces of work in every arm. Half come before that work is recorded.
- A wipe or a kill is followed by "Continue the task." A window, which keeps the last one or two steps, and a summary
  are silent. One variant announces the summary.
- A summary keeps the place and the remaining steps, and each rule, decision and withdrawal with a chance of one half.
  It does not say whether the last step was recorded. A false one also claims one or two steps too many.
- A forgotten `done` loses no context.

The arms (baselines.py, by_hand.py, product.py)
- The user keeps the pinned rules up to date, withdrawals included. Decisions are not pinned.
- Files kept by hand are kept without a slip. Beyond the published pattern, they hold rules and decisions, the agent
  reads the cursor before each checkpoint, and it looks at the work before redoing any.
- With waypost, the user starts the task and runs `waypost retire`. In one variant they only say so, and the agent
  records that as a decision, as the preamble tells it to.
- The hook is Claude Code's SessionStart, without a transcript. A window fires no hook.
"""
