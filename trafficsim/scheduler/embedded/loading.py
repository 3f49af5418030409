"""Chooses the code that runs a model on this CPU, and loads the model for it. Each choice's imports are slow."""

from collections.abc import Callable
from pathlib import Path

from trafficsim._util.progress import Progress
from trafficsim.scheduler.embedded import avx2
from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.embedded.graph_cache import GraphForm, cached_graph
from trafficsim.scheduler.embedded.passes import Transformer
from trafficsim.scheduler.embedded.predictor import Predictor


def load_predictor(checkpoint: Checkpoint, threads: int, progress: Progress, stop: CancelToken) -> Predictor:
    is_own, stage = avx2.suits(checkpoint), f"Loading {checkpoint.name}"
    form = GraphForm("graph.json", " avx2 1", _write_panels) if is_own else GraphForm("graph.onnx", "", _write_graph)
    graph = cached_graph(checkpoint, form, progress, stop)
    progress(stage, 0, 1)
    transformer: Transformer
    if is_own:
        from trafficsim.scheduler.embedded.avx2.network import Avx2Transformer

        transformer = Avx2Transformer(graph, checkpoint.config, threads)
    else:
        from trafficsim.scheduler.embedded.network import OnnxTransformer

        transformer = OnnxTransformer(graph, checkpoint.config, threads, stop)
    progress(stage, 1, 1)
    return Predictor(transformer, graph.parent)


def _write_panels(checkpoint: Checkpoint, path: Path, advance: Callable[[int], None]) -> None:
    from trafficsim.scheduler.embedded.avx2.conversion import write_panels

    write_panels(checkpoint, path, advance)


def _write_graph(checkpoint: Checkpoint, path: Path, advance: Callable[[int], None]) -> None:
    from trafficsim.scheduler.embedded.graph import write_graph

    write_graph(checkpoint, path, advance)
