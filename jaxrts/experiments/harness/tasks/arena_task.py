"""What the tasks that play real games share."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxrts.experiments.agents import Agent, as_policy, identify, label
from jaxrts.experiments.starts import Starts
from jaxrts.experiments.venue import distinct


class ArenaTask:
    def __init__(self, starts: Starts, opponents: Sequence[Agent]) -> None:
        self.starts, self.rivals = starts, [as_policy(agent, starts.plays) for agent in opponents]
        self.opponents = distinct(map(label, opponents))

    def config(self) -> Mapping[str, Any]:
        rivals = [identify(rival) for rival in self.rivals]
        return {"task": type(self).__name__.lower(), "opponents": rivals, **self.starts.config}
