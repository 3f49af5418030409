"""The model that is tuned, in torch. It scores a question's options as the embedded model does.

Two things make it cheap. Questions are packed as a tree of tokens under one attention mask, so the words that they
start with are computed once. And only the last layers have adapters, so what the others make of a token never changes,
and is kept.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import peft
import torch
import transformers

from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.embedded.scoring import OptionScores
from trafficsim.scheduler.embedded.tree import TokenTree
from trafficsim.scheduler.embedded.vocabulary import Vocabulary
from trafficsim.scheduler.messages import Question

PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
PASS_NODES = 400  # a token pays for every other in its pass, even those that are masked out
STATE_BYTES = 2 << 30  # for the kept states, beyond which they are all forgotten
LARGEST_GRADIENT = 1.0


class _Encoded(NamedTuple):
    paths: list[list[int]]  # through the tree, to each node after which a token is predicted
    predictions: list[tuple[int, int, int]]  # an option, a node, and the option's token after that node
    nodes: frozenset[int]


class Student:
    def __init__(self, checkpoint: Checkpoint, layers: int, rank: int) -> None:
        """The adapters start from torch's random state, and change nothing until they are trained."""
        self._vocabulary, self._tree = Vocabulary(checkpoint), TokenTree()
        self._encoded: dict[Question, _Encoded] = {}
        self._states: dict[int, torch.Tensor] = {}  # by node, as they enter the first adapted layer
        self._probabilities: dict[Question, Array] = {}  # since the adapters last changed
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            checkpoint.tokenizer_file.parent,
            dtype=torch.float32,
            attn_implementation="sdpa",
            use_safetensors=True,
            trust_remote_code=False,
        )
        depth = checkpoint.config.num_hidden_layers
        self._first = max(depth - layers, 0)
        adapted = [*range(self._first, depth)]
        config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=PROJECTIONS, layers_to_transform=adapted)
        self._peft = peft.get_peft_model(self._model, config)
        self.parameters = [each for each in self._model.parameters() if each.requires_grad]

    def prepare(self, questions: Sequence[Question], report: Callable[[int, int], None] = lambda *_: None) -> None:
        """Takes the questions through the layers that have no adapters. Many at once share more."""
        if len(self._states) * self._model.config.hidden_size * 4 > STATE_BYTES:
            self._states.clear()
        new = [each for each in questions if not self._states.keys() >= self._encode(each).nodes]
        for some in self._passes(new, report):
            nodes, tokens, run = self._pack(some)
            with torch.no_grad():
                states = run(self._model.model.layers[: self._first], self._model.model.embed_tokens(tokens))
            self._states |= {node: row.clone() for node, row in zip(nodes, states, strict=True)}

    def probabilities(
        self, questions: Sequence[Question], report: Callable[[int, int], None] = lambda *_: None
    ) -> list[Array]:
        """Returns the probabilities of each question's options."""
        for some in self._passes([each for each in questions if each not in self._probabilities], report):
            with torch.no_grad():
                self._probabilities |= zip(some, self._log_likelihoods(some).softmax(dim=1).numpy(), strict=True)
        return [self._probabilities[each] for each in questions]

    def learn(self, questions: Sequence[Question], targets: Array, optimiser: torch.optim.Optimizer) -> Array:
        """One update towards `targets`, as (questions, options). Returns the probabilities from before it."""
        self._probabilities.clear()
        log_likelihoods = self._log_likelihoods(questions)
        loss = -(log_likelihoods * torch.from_numpy(targets).float()).sum(dim=1).mean()
        if not loss.isfinite():
            raise InputError("The training diverged. Start again with a lower train.learning_rate.")
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.parameters, LARGEST_GRADIENT)
        optimiser.step()
        return log_likelihoods.detach().softmax(dim=1).numpy()

    def adapters(self) -> dict[str, torch.Tensor]:
        return {name: each.detach() for name, each in self._model.named_parameters() if each.requires_grad}

    def set_adapters(self, tensors: Mapping[str, torch.Tensor]) -> None:
        self._probabilities.clear()
        for name, own in self.adapters().items():
            own.copy_(tensors[name])

    def weight_changes(self) -> dict[str, torch.Tensor]:
        """What the adapters add to the base model's tensors, by those tensors' names."""
        layers = ((name, each) for name, each in self._model.named_modules() if hasattr(each, "get_delta_weight"))
        return {f"{name}.weight": each.get_delta_weight("default").detach() for name, each in layers}

    def _encode(self, question: Question) -> _Encoded:
        if question not in self._encoded:
            scores = OptionScores(question, "", self._vocabulary)
            options, steps = [*scores.log_likelihoods], [*scores.steps()]
            paths = {context: self._tree.add((), context.prefix + context.branch) for _, context, _ in steps}
            predictions = [(options.index(ending), paths[context][-1], token) for ending, context, token in steps]
            self._encoded[question] = _Encoded([*paths.values()], predictions, frozenset().union(*paths.values()))
        return self._encoded[question]

    def _passes(self, questions: Sequence[Question], report: Callable[[int, int], None]) -> Iterator[list[Question]]:
        """Sorting puts questions that start alike in the same pass."""
        distinct, some, nodes = sorted(set(questions)), list[Question](), set[int]()
        for done, question in enumerate(distinct, start=1):
            some.append(question)
            nodes |= self._encode(question).nodes
            if len(nodes) >= PASS_NODES or done == len(distinct):
                yield some
                report(done, len(distinct))
                some, nodes = [], set()

    def _pack(self, questions: Sequence[Question]) -> tuple[list[int], torch.Tensor, Callable[..., torch.Tensor]]:
        """Returns the questions' nodes, their tokens, and a function that takes their states through some layers."""
        whole = (path for question in questions for path in self._encode(question).paths)
        paths = {node: path[:depth] for path in whole for depth, node in enumerate(path, start=1)}
        layout = self._tree.lay_out([*paths.values()], [], 0)
        mask = torch.from_numpy(np.where(layout.attends, 0, -np.inf).astype(np.float32))[None, None]

        def run(layers: Sequence[torch.nn.Module], states: torch.Tensor) -> torch.Tensor:
            states = states[None]
            rope = self._model.model.rotary_emb(states, torch.tensor([layout.positions]))
            for layer in layers:
                states = layer(states, attention_mask=mask, position_embeddings=rope)
            return states[0]

        return [*paths], torch.tensor(layout.tokens), run

    def _log_likelihoods(self, questions: Sequence[Question]) -> torch.Tensor:
        """Returns (questions, options). The head is computed only where an option's token comes next."""
        self.prepare(questions)
        nodes, _, run = self._pack(questions)
        decoder, row_of = self._model.model, {node: row for row, node in enumerate(nodes)}
        states = run(decoder.layers[self._first :], torch.stack([self._states[node] for node in nodes]))
        steps = [
            (number, option, row_of[node], token)
            for number, question in enumerate(questions)
            for option, node, token in self._encode(question).predictions
        ]
        numbers, options, rows, tokens = torch.tensor(steps).T
        wanted, which = rows.unique(return_inverse=True)
        chances = self._model.lm_head(decoder.norm(states[wanted])).log_softmax(dim=1)[which, tokens]
        sums = torch.zeros(len(questions), len(questions[0].options))
        return sums.index_put((numbers, options), chances, accumulate=True)
