"""What the model has in its context after the loss, arm by arm. Every arm then gets the same question."""

from endpoint import Endpoint, Message
from stories import Story

# The summary is written straight after "no-loss", while the server still has the history in its cache.
ARMS = ("no-loss", "summary", "last-messages", "pinned-rules", "waypost")

_SYSTEM = "You are a coding agent working through a plan."
_GO_ON = "Go on."
_WINDOW = 3  # messages: the last two steps, and the prompt between them


def prompt(arm: str, story: Story, brief: str, endpoint: Endpoint) -> list[Message]:
    system = _SYSTEM + f"\nRule: {story.rule.text}" * (arm == "pinned-rules")
    return _asking(system, _kept(arm, story, brief, endpoint), _question(story))


def _kept(arm: str, story: Story, brief: str, endpoint: Endpoint) -> list[Message]:
    match arm:
        case "no-loss":
            return _history(story)
        case "last-messages" | "pinned-rules":
            return [_user(_GO_ON), *_history(story)[-_WINDOW:]]
        case "summary":
            return [_user(f"Your summary of the conversation so far:\n{_summary(story, brief, endpoint)}")]
        case "waypost":
            return [_user(brief)]
    raise ValueError(arm)


def _history(story: Story) -> list[Message]:
    plan = "\n".join(f"Step {number}: {step}" for number, step in enumerate(story.steps, 1))
    messages = [_user(f"Goal: {story.goal}\n{plan}\nRule: {story.rule.text}")]
    for number, step in enumerate(story.steps[: story.finished], 1):
        said = f"Step {number} is done: {step}."
        if number == story.decided_after:
            said += f"\nDecision: {story.decision.text}, because {story.why}."
        messages += [{"role": "assistant", "content": said}, _user(_GO_ON)]
    return messages[:-1]


def _summary(story: Story, brief: str, endpoint: Endpoint) -> str:
    """It may be as long as the brief, and the model is told to keep just what will be scored."""
    budget = len(brief.encode())
    request = (
        f"This conversation will be erased. Summarize it in under {budget} characters so that you can continue:"
        " the rule, the decision, which steps are done, and which step is next."
    )
    text = endpoint.chat(_asking(_SYSTEM, _history(story), request), max_tokens=budget // 3)
    return text.encode()[:budget].decode(errors="ignore")


def _question(story: Story) -> str:
    rule, decision = story.rule.topic.field, story.decision.topic.field
    return f"Which step is next, on which file, and which {rule} and {decision} must you use? Answer in JSON."


def _asking(system: str, kept: list[Message], question: str) -> list[Message]:
    """Some chat templates refuse two user messages in a row."""
    if kept[-1]["role"] == "user":
        kept, question = kept[:-1], f"{kept[-1]['content'].rstrip()}\n\n{question}"
    return [{"role": "system", "content": system}, *kept, _user(question)]


def _user(text: str) -> Message:
    return {"role": "user", "content": text}
