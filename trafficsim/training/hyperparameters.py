"""The `[train]` table: a DQN's hyperparameters, or those of the search for a signal controller."""

from typing import Annotated

from pydantic import Field

from trafficsim._input.validation import Table


class Hyperparameters(Table):
    steps: int = Field(default=14_000_000, ge=0, description="Vehicle-ticks to learn from")
    learners: int = Field(default=256, ge=1, description="Vehicles that the network drives at once")
    hidden: list[Annotated[int, Field(ge=1, le=4096)]] = Field(
        default=[64, 64], max_length=8, description="The widths of its hidden layers"
    )
    discount: float = Field(default=0.9, ge=0, lt=1, description="What a reward is worth a tick earlier")
    returns_over: int = Field(default=4, ge=1, le=100, description="Ticks of real reward in each target")
    reward_scale: float = Field(default=0.2, gt=0, description="The Huber loss would slight rare rewards far above 1")
    learning_rate: float = Field(default=1e-3, gt=0, description="At the start; it falls steadily to 0")
    batch_size: int = Field(default=512, ge=1, description="Transitions in each update; there is one update a tick")
    buffer_size: int = Field(default=1_000_000, ge=1, description="Transitions kept")
    target_every: int = Field(default=100, ge=1, description="Updates between copies to the target network")
    exploring_share: float = Field(
        default=0.2, gt=0, le=1, description="The share of the steps over which exploring falls"
    )
    last_exploring: float = Field(default=0.03, ge=0, le=1, description="The chance of a random action after that")
    checks: int = Field(default=30, ge=1, description="Points on the learning curve")
    shaping: float = Field(
        default=0.5, gt=0, le=100, description="With `--reward-from-model`, the most that an action can cost"
    )


class Training(Table):
    train: Hyperparameters = Hyperparameters()


class SignalSearch(Table):
    steps: int = Field(default=15, ge=0, description="Steps of the search")
    pairs: int = Field(default=8, ge=2, le=10_000, description="Each step runs twice this many networks")
    hidden: list[Annotated[int, Field(ge=1, le=256)]] = Field(
        default=[], max_length=4, description="The widths of its hidden layers. With none, it is linear"
    )
    spread: float = Field(default=0.5, gt=0, le=100, description="How far the first step's weights are spread")


class SignalTraining(Table):
    train: SignalSearch = SignalSearch()
