import pytest

from tests.scheduler.embedded.tiny import TinyLlama
from trafficsim.scheduler.embedded import graph
from trafficsim.scheduler.embedded.model import EmbeddedModel


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def tiny(tmp_path):
    return TinyLlama(tmp_path / "tiny")


@pytest.fixture
def open_model():
    """Makes models, and closes them after the test."""
    models = []

    def opened(name, **settings):
        models.append(EmbeddedModel(name, **settings))
        return models[-1]

    yield opened
    for model in models:
        model.close()


@pytest.fixture
def exact(monkeypatch):
    """Float32 arithmetic in place of int8, so that no mistake can hide among rounding errors."""
    monkeypatch.setattr(graph, "INT8_ARITHMETIC", 1)


@pytest.fixture
def passes(monkeypatch):
    """Every pass that onnxruntime is asked for. It runs a tiny model on any CPU, unless its sizes are changed."""
    from trafficsim.scheduler.embedded.network import OnnxTransformer

    asked, run = [], OnnxTransformer.run

    def record(network, work, *rest):
        asked.append(work)
        return run(network, work, *rest)

    monkeypatch.setattr(OnnxTransformer, "run", record)
    return asked
