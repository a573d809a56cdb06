"""What has happened so far for one question. It is the caller's, so it outlives a failure or Ctrl-C."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nl2sql.agent.prompt import Part, Prompt
from nl2sql.errors import QueryError
from nl2sql.models.base import ModelIdentity, Reply
from nl2sql.trace import Step


@dataclass
class Transcript:
    on_step: Callable[[Step], None] = lambda step: None
    steps: list[Step] = field(default_factory=list)
    errors: list[QueryError] = field(default_factory=list)
    """Those of the model's own steps."""
    model: ModelIdentity | None = None
    prompt: Prompt | None = None
    parts: list[Part] = field(default_factory=list)
    """The prompt as it has grown."""
    replies: list[Reply] = field(default_factory=list)

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.on_step(step)


@dataclass
class Ending:
    """How a dialogue ended. With none of these, its last query was its answer."""

    wording: str | None = None
    """The model's Final Answer, which may be empty."""
    declined: bool = False
    is_stuck: bool = False
    """Told of its mistake, the model wrote the same query again."""
    limit_reached: str = ""
