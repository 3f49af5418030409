"""Fits the critic and the replanning policy to experience."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from trafficsim.engine.jit.codes import RoutePlan
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.routing.learned.critic import LEAST_SPREAD_S
from trafficsim.engine.routing.learned.facts import PRICE_CONTEXT, STEP_WIDTH
from trafficsim.engine.routing.learned.layouts import HORIZON
from trafficsim.policies.dense import Layer
from trafficsim.policies.routes.learned.weights import NavigatorWeights
from trafficsim.training.navigator.experience import Experience
from trafficsim.training.navigator.recipe import NavigatorRecipe

UNIT_S = 20.0  # of the networks' outputs while they learn, so that those are near 1
CRITIC_OUTLIER_S, POLICY_OUTLIER_S = (
    60.0,
    120.0,
)  # an error counts in squares up to this, and beyond it only in proportion
CRITIC_BATCH, POLICY_BATCH = 256, 1024  # checks
PRICED_SHARE = 0.25  # of the steps in a batch, which are learnt again without their context
OUTCOME_WEIGHT = 0.3  # of the chance's loss, beside that of the steps' times


class _Perceptron(torch.nn.Module):
    def __init__(self, layers: list[Layer]) -> None:
        super().__init__()
        (weights, biases), (output_weights, output_biases) = layers
        parts = weights, biases, output_weights / UNIT_S, output_biases / UNIT_S
        self.parts = torch.nn.ParameterList(map(_tensor, parts))

    def forward(self, facts: torch.Tensor) -> torch.Tensor:
        """In seconds."""
        weights, biases, output_weights, output_biases = self.parts
        return UNIT_S * functional.linear(
            functional.linear(facts, weights, biases).relu(), output_weights, output_biases
        )

    def layers(self) -> list[Layer]:
        weights, biases, output_weights, output_biases = (part.detach().numpy().copy() for part in self.parts)
        return [(weights, biases), (output_weights * UNIT_S, output_biases * UNIT_S)]


def fit_critic(
    weights: NavigatorWeights, lived: Experience, recipe: NavigatorRecipe, rng: np.random.Generator
) -> NavigatorWeights:
    """Each step is labelled with the time that it took, and with whether the trip was timely after it."""
    network, first_steps = _Perceptron(weights.critic), lived.first_steps
    slope, bias = (_tensor(part).requires_grad_() for part in weights.chance)

    def loss() -> torch.Tensor:
        picked = rng.integers(len(lived.checks), size=CRITIC_BATCH)
        checks = lived.checks.take(picked)
        of_check, depth = np.nonzero(np.arange(HORIZON) < checks["steps"][:, None])
        steps, own = lived.steps.take(first_steps[picked][of_check] + depth), checks.take(of_check)
        facts, believed_s = _tensor(steps["facts"]), _tensor(steps["free_s"] + steps["delay_s"])
        times_s = believed_s + network(facts)[:, 0]
        so_far_s = torch.zeros(CRITIC_BATCH, HORIZON).index_put((torch.tensor(of_check), torch.tensor(depth)), times_s)
        spare_s = _tensor(own["slack_s"] - own["ahead_s"] - steps["rest_s"]) - so_far_s.cumsum(1)[of_check, depth]
        odds = slope[0] * spare_s / _tensor(np.sqrt(own["price_s"] + LEAST_SPREAD_S)) + bias
        misses = functional.binary_cross_entropy_with_logits(odds, _tensor(own["is_timely"]), reduction="none")
        if recipe.critic == "outcome":
            return misses[depth + 1 == own["steps"]].mean()
        is_driven = ~np.isnan(steps["took_s"])
        is_priced = is_driven & (depth > 0) & (rng.random(len(steps)) < PRICED_SHARE)
        bare = functional.pad(
            facts[is_priced, : STEP_WIDTH + PRICE_CONTEXT], (0, facts.shape[1] - STEP_WIDTH - PRICE_CONTEXT)
        )
        told_s = torch.cat([times_s[is_driven], believed_s[is_priced] + network(bare)[:, 0]])
        took_s = _tensor(np.concatenate([steps["took_s"][is_driven], steps["took_s"][is_priced]]))
        return _error(told_s - took_s, CRITIC_OUTLIER_S) + OUTCOME_WEIGHT * misses.mean()

    _descend([*network.parameters(), slope, bias], loss, recipe)
    return replace(weights, critic=network.layers(), chance=(slope.detach().numpy(), bias.detach().numpy()))


def fit_policy(
    weights: NavigatorWeights, lived: Experience, recipe: NavigatorRecipe, rng: np.random.Generator
) -> NavigatorWeights:
    """Monte Carlo control. Thinking is worth the time that the trip saved over its twin that kept, less its cost.

    Where the search left the plan as it was, the twins differ only by luck, so the saving counts as none.
    """
    network, triples = _Perceptron(weights.policy), lived.checks.compress(lived.checks["is_forked"])
    triples = triples.reshape(-1, len(RoutePlan))
    if not len(triples):
        return weights
    triples = np.take_along_axis(triples, triples["action"].argsort(axis=1), axis=1)
    saved_s = triples["is_changed"] * (triples["saved_s"] - triples["saved_s"][:, :1])
    returns_s, facts = _tensor(saved_s - recipe.step_cost_s * triples["searched"]), _tensor(triples["facts"])

    def loss() -> torch.Tensor:
        picked = rng.integers(len(triples), size=POLICY_BATCH)
        return _error(network(facts[picked, RoutePlan.KEEP.value]) - returns_s[picked], POLICY_OUTLIER_S)

    _descend([*network.parameters()], loss, recipe)
    return replace(weights, policy=network.layers())


def _descend(parameters: list[torch.Tensor], loss: Callable[[], torch.Tensor], recipe: NavigatorRecipe) -> None:
    optimiser = torch.optim.AdamW(parameters, recipe.learning_rate, fused=True)
    for update in range(recipe.updates):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - update / recipe.updates)
        optimiser.zero_grad()
        loss().backward()  # type: ignore[no-untyped-call]
        optimiser.step()


def _error(errors_s: torch.Tensor, outlier_s: float) -> torch.Tensor:
    total = functional.huber_loss(errors_s / UNIT_S, torch.zeros_like(errors_s), "sum", outlier_s / UNIT_S)
    return total / max(errors_s.numel(), 1)


def _tensor(values: Array) -> torch.Tensor:
    return torch.from_numpy(np.array(values, order="C")).float()
