from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.scripted import ScriptedModel
from tests.training.test_training import trained
from trafficsim import Action, InputError, Situation, TrafficsimError
from trafficsim._util.progress import silent
from trafficsim.engine.perception.situation import Manoeuvre, pack
from trafficsim.policies.drivers.dqn import Weights
from trafficsim.policies.drivers.features import Features
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scheduler.messages import Reply
from trafficsim.training.shaping import ModelShaping

FEATURES = Features.with_memory(1)
RED = Situation(kind="junction", signal="red", lane_exit="left", memory=(Manoeuvre("left", "route"),))


def rewards(model, actions, *, committed=(), **settings):
    """Each learner is at a red light."""
    seen = np.pad(FEATURES.of(np.array([pack(RED)] * len(actions))), ((0, 0), (0, len(Action))))
    seen[[*committed], -1] = 1
    shaping = ModelShaping(load_scenario("crossroads", settings), FEATURES, 2, model)
    with shaping.connected(silent):
        return shaping.rewards(seen, np.array(actions)).tolist()


def test_an_action_costs_what_its_probability_falls_short_by_and_the_answer_is_stored():
    model, actions = ScriptedModel(), [Action.STOP, Action.LEFT, Action.FLASH, Action.LEFT]
    assert rewards(model, actions, committed=[3]) == pytest.approx([0, -2 * 0.7, -2 * 0.75, 0])
    assert rewards(model, actions[:2]) == pytest.approx([0, -1.4])
    (question,) = model.asked
    assert "The light is red" in question.text and "turned left" in question.text


def test_an_unreadable_reply_shapes_nothing():
    assert rewards(ScriptedModel(lambda *asked: "Who knows?"), [Action.LEFT, Action.STOP]) == [0, 0]


def test_the_budget_holds_and_free_text_is_refused():
    with pytest.raises(TrafficsimError, match="budget"):
        rewards(ScriptedModel(), [Action.LEFT], **{"cost.max_tokens": 1})
    with pytest.raises(InputError, match="free_text"):
        rewards(ScriptedModel(), [Action.LEFT], **{"llm.free_text": True})


@pytest.mark.slow
def test_with_no_other_reward_the_network_learns_the_models_choice_and_names_it():
    model = ScriptedModel(lambda question, attempt: Reply(" stop", (0.02, 0.02, 0.02, 0.9, 0.02, 0.02), 100, 1))
    trained("net", 6400, reward=lambda events: 0 * events.vetoes, shaping=partial(ModelShaping, model=model))
    weights = Weights.load(Path("net/dqn.safetensors"))
    assert {weights.drive(Situation(moving=moving, lane_left=True)) for moving in (True, False)} == {"stop"}
    about = weights.origin["reward_from_model"]
    assert (about["model"], about["weight"], about["calls"]) == ("scripted", 0.5, len(model.asked))
