"""The `[train]` table for a navigator."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from trafficsim._input.validation import Table

USUAL_SCENARIOS = ("rush-hour", "incident", *sorted(map(str, Path(__file__).with_name("cities").glob("*.toml"))))


class NavigatorRecipe(Table):
    steps: int = Field(default=10, ge=1, le=999, description="Generations")
    also: list[str] = Field(default=[], description="More scenarios to learn in. Settings apply to them too")
    runs: int = Field(default=2, ge=1, le=999, description="Runs of each scenario in a generation")
    forks: int = Field(default=4, ge=1, le=100, description="Times in each run that all three actions are played out")
    exploring: float = Field(default=0.2, ge=0, le=1, description="The share of checks whose action is drawn by lot")
    critic: Literal["steps", "outcome"] = Field(
        default="steps", description="It learns from each step, or only from whether the whole trip was timely"
    )
    step_cost_s: float = Field(default=0.03, ge=0, description="What the policy is charged for each step searched")
    hidden: int = Field(default=32, ge=1, le=256, description="The width of each network's hidden layer")
    updates: int = Field(default=1500, ge=1, description="Of each network, in a generation")
    learning_rate: float = Field(default=0.005, gt=0, le=1, description="At a generation's start; it falls to 0")
    experience: int = Field(default=3_000_000, ge=1000, description="The most steps in the store. The oldest go first")
    skills: int = Field(default=30, ge=0, le=1000, description="The most skills in a city")
    name_skills: bool = Field(default=True, description="Whether `llm.model` names and describes them at the end")


class NavigatorTraining(Table):
    train: NavigatorRecipe = NavigatorRecipe()
