"""A learned navigator's file: its critic and its policy, which fit any city, and the skills of some cities."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from trafficsim._util.paths import user_path
from trafficsim.engine.jit.codes import RoutePlan
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.learned.facts import CHECK_FACTS, CONTEXT_FACTS, STEP_FACTS
from trafficsim.engine.routing.learned.layouts import Dense
from trafficsim.policies import dense
from trafficsim.policies.routes.learned.skills import CitySkills, Skill, city_key
from trafficsim.scenarios.schema.road_users import LEARNED

FORMAT, TASK = 1, "navigator"
WEIGHTS_FILE = "navigator.safetensors"
SHIPPED_NAVIGATOR = Path(__file__).with_name(WEIGHTS_FILE)
CRITIC_FACTS = STEP_FACTS | CONTEXT_FACTS
LARGEST = 1e4  # of a weight. The critic's sums must fit in 32 bits
_SKILLS = TypeAdapter(dict[str, CitySkills])


@dataclass(frozen=True)
class NavigatorWeights:
    critic: list[dense.Layer]  # from a step's facts to the seconds that it takes over its free-flow time and live delay
    chance: dense.Layer  # from the time to spare, over its doubt, to the log-odds of a timely arrival
    policy: list[dense.Layer]  # from a check's facts to the seconds that each `RoutePlan` is worth
    skills: dict[str, CitySkills] = field(default_factory=dict)  # by `city_key`
    origin: dict[str, Any] = field(default_factory=dict)  # how they were made
    critic_facts: dict[str, Any] = field(default_factory=CRITIC_FACTS.copy)  # each with the value that counts as 1
    policy_facts: dict[str, Any] = field(default_factory=CHECK_FACTS.copy)

    @classmethod
    def untrained(cls, hidden: int, rng: np.random.Generator) -> "NavigatorWeights":
        """Its critic believes the live times, and its policy always keeps."""

        def layers(inputs: int, outputs: int) -> list[dense.Layer]:
            first = rng.normal(0, 1 / np.sqrt(inputs), (hidden, inputs)), rng.normal(0, 0.1, hidden)
            return [first, (np.zeros((outputs, hidden)), np.zeros(outputs))]

        return cls(
            layers(len(CRITIC_FACTS), 1), (np.ones((1, 1)), np.zeros(1)), layers(len(CHECK_FACTS), len(RoutePlan))
        )

    def networks(self) -> tuple[Dense, Dense]:
        """The critic and the policy, as kernels take them."""
        return _dense(self.critic, self.critic_facts, CRITIC_FACTS), _dense(self.policy, self.policy_facts, CHECK_FACTS)

    def skills_in(self, network: Network) -> list[Skill]:
        found = self.skills.get(city_key(network)) if self.skills else None
        return [skill for skill in found.skills if max(skill.roads) < len(network.roads)] if found else []

    def to_bytes(self) -> bytes:
        facts = {"critic_facts": self.critic_facts, "policy_facts": self.policy_facts}
        note = {"format": FORMAT, "task": TASK, **facts, "skills": _SKILLS.dump_python(self.skills)}
        return dense.to_bytes([*self.critic, self.chance, *self.policy], note | {"origin": self.origin})

    @classmethod
    def load(cls, name: str | Path) -> "NavigatorWeights":
        """`name` is a file's, or `learned` for the weights that come with trafficsim."""
        return dense.load_weights(SHIPPED_NAVIGATOR if name == LEARNED else user_path(name), TASK, FORMAT, cls._of_file)

    @classmethod
    def _of_file(cls, layers: list[dense.Layer], note: dict[str, Any]) -> "NavigatorWeights":
        critic_facts, policy_facts = dict(note["critic_facts"]), dict(note["policy_facts"])
        critic, chance, policy = (layers[first:end] for first, end in pairwise((0, 2, 3, None)))
        widths = [
            dense.checked_width(critic, [*critic_facts], CRITIC_FACTS),
            dense.checked_width(chance, ["spare"], ["spare"]),
            dense.checked_width(policy, [*policy_facts], CHECK_FACTS),
        ]
        if widths != [1, 1, len(RoutePlan)] or len(policy) != len(critic):
            raise ValueError("they aren't a critic and a policy, each with one hidden layer.")
        if not all(1 / LARGEST < most < np.inf for most in (*critic_facts.values(), *policy_facts.values())):
            raise ValueError("their scales aren't all above 0.")
        if max(np.abs(part).max(initial=0) for layer in layers for part in layer) > LARGEST:
            raise ValueError(f"some are over {LARGEST:,.0f}.")
        try:
            skills = _SKILLS.validate_python(note["skills"])
        except ValidationError:
            raise ValueError("their skills are damaged.") from None
        return cls(critic, chance[0], policy, skills, dict(note["origin"]), critic_facts, policy_facts)


def _dense(layers: list[dense.Layer], own_facts: dict[str, Any], facts: dict[str, int]) -> Dense:
    """A fact that the weights don't know gets no weight."""
    (weights, biases), (output_weights, output_biases) = layers
    columns = dict(zip(own_facts, weights.T, strict=True))
    by_fact = [columns.get(name, 0 * biases) for name in facts]
    per_most = [1 / own_facts.get(name, most) for name, most in facts.items()]
    parts = per_most, by_fact, biases, output_weights, output_biases
    return Dense._make(np.array(part, np.float32, order="C") for part in parts)
