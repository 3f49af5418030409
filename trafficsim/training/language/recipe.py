"""The `[train]` table of a language model's tuning."""

from pydantic import Field

from trafficsim._input.validation import Table


class Recipe(Table):
    rounds: int = Field(default=3, ge=1, description="Each is some updates, and then runs that the student drives")
    steps: int = Field(default=250, ge=1, description="Updates in the first round. Each later one has half as many")
    also: list[str] = Field(default=[], description="More scenarios or maps to learn on, with no `--set` applied")
    teacher_runs: int = Field(
        default=3, ge=1, le=1000, description="Runs of each scenario that the teacher drives first"
    )
    teacher_wording: str | None = Field(
        default=None, description="How a model that teaches is asked. If unset, as it would be in a run"
    )
    memory: bool = Field(default=False, description="The student is told its earlier manoeuvres, as well as the facts")
    kept_out: float = Field(
        default=0.1, ge=0, le=0.9, description="The share of rare questions that is kept out of training"
    )
    use_exponent: float = Field(
        default=0.33, ge=0, le=1, description="A question is drawn in proportion to its use, to this power"
    )
    layers: int = Field(default=8, ge=1, description="How many of the model's last layers get adapters")
    rank: int = Field(default=16, ge=1, le=1024, description="The adapters' rank")
    learning_rate: float = Field(
        default=1e-3, gt=0, le=1, description="The first round's highest. Round n's is 1/√n of it"
    )
    batch_size: int = Field(default=8, ge=1, le=256, description="Questions in each update")

    def steps_in(self, round_number: int) -> int:
        return self.steps if round_number == 1 else -(-self.steps // 2)


class ModelTraining(Table):
    train: Recipe = Recipe()
