"""Downloads, from a stand-in for Hugging Face on the loopback address."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from tests.scheduler.embedded.tiny import TinyLlama
from trafficsim.errors import InputError, TrafficsimError
from trafficsim.scheduler.messages import Question

COMMIT = "c0ffee" * 6 + "c0de"
WEIGHTS = "model.safetensors"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        hub = self.server
        _, _owner, repo, _resolve, revision, name = self.path.split("/")
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        hub.requests.append((self.command, name, start))
        if repo != "tiny":
            status, code = {"gated": (403, "GatedRepo"), "busy": (503, "")}.get(repo, (401, "RepoNotFound"))
            return self.send(status, {"X-Error-Code": code})
        if revision not in ("main", "v1", COMMIT):
            return self.send(404, {"X-Error-Code": "RevisionNotFound"})
        if not (hub.folder / name).exists():
            return self.send(404, {"X-Error-Code": "EntryNotFound"} if hub.explains else {})
        whole = (hub.folder / name).read_bytes()
        tag = hashlib.new("sha256" if name.endswith("safetensors") else "sha1", whole).hexdigest()
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{tag}"'}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(whole) - 1}/{len(whole)}"
        body = whole[::-1] if hub.garbles and name == WEIGHTS else whole
        return self.send(206 if start else 200, headers, body[start:])

    def send(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        return body

    def log_message(self, *_details):
        pass


def point_at(port, monkeypatch):
    endpoint = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}")


@pytest.fixture(autouse=True)
def hub(tiny, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.garbles, server.explains = tiny.folder, [], False, True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        point_at(server.server_port, monkeypatch)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10_000)
        yield server
        server.shutdown()


async def test_a_download_reports_its_bytes_and_prints_nothing(tiny, open_model, capfd):
    reports = []
    model = open_model("us/tiny", progress=lambda *report: reports.append(report))
    size = (tiny.folder / WEIGHTS).stat().st_size
    assert ("Downloading us/tiny", 10_000, size) in reports
    assert reports[-1] == ("Downloading us/tiny", size, size)
    assert model.identity.startswith(f"us/tiny@{COMMIT} (8-bit")
    questions = [Question("", "Go", ("a", "b"))]
    assert await model.reply(questions, 0) == await open_model(tiny.name).reply(questions, 0)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name, shards", [("us/tiny", 1), ("us/tiny@v1", 3), (f"us/tiny@{COMMIT}", 1)])
def test_a_model_in_the_cache_needs_no_network(name, shards, hub, tmp_path, open_model):
    hub.folder, hub.explains = TinyLlama(tmp_path / "other", shards=shards).folder, False
    identity = open_model(name).identity
    hub.requests.clear()
    assert open_model(name).identity == identity
    assert hub.requests == []


def test_an_interrupted_download_carries_on_where_it_stopped(hub, open_model):
    def press_ctrl_c(_stage, done, _total):
        if done > 50_000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_model("us/tiny", progress=press_ctrl_c)
    hub.requests.clear()
    open_model("us/tiny")
    assert [request for request in hub.requests if request[0] == "GET"] == [("GET", WEIGHTS, 50_000)]


def test_a_download_that_arrives_damaged_is_not_kept(hub, open_model):
    hub.garbles = True
    with pytest.raises(TrafficsimError, match="us/tiny: a file arrived damaged"):
        open_model("us/tiny")
    hub.garbles = False
    assert COMMIT in open_model("us/tiny").identity


def test_weights_that_we_could_not_run_are_not_downloaded(tiny, hub, open_model):
    tiny.config["model_type"] = "gpt2"
    tiny.save()
    with pytest.raises(InputError, match="gpt2"):
        open_model("us/tiny")
    assert {name for _, name, _ in hub.requests} == {"config.json"}


@pytest.mark.parametrize(
    "name, cause",
    [
        ("us/unknown", "no such model"),
        ("us/gated", "gated"),
        ("us/tiny@v2", "no revision 'v2'"),
        ("models/of mine/tiny", "neither a folder nor a Hugging Face name"),
    ],
)
def test_a_wrong_name_is_the_users_to_mend(name, cause, open_model):
    with pytest.raises(InputError, match=f"^Can't use the model {name}: .*{cause}.*$"):
        open_model(name)


def test_a_model_without_safetensors_is_refused(tiny, open_model):
    (tiny.folder / WEIGHTS).unlink()
    with pytest.raises(InputError, match="us/tiny: it has no safetensors weights"):
        open_model("us/tiny")


def test_failures_that_are_not_the_users_say_so(tmp_path, open_model, monkeypatch):
    def failure(name="us/tiny"):
        with pytest.raises(TrafficsimError, match=f"^Can't download the model {name}: .*$") as caught:
            open_model(name)
        assert caught.type is TrafficsimError
        return str(caught.value)

    assert "HTTP 503" in failure("us/busy")
    (tmp_path / "hub").write_text("a file where the folder should be")
    assert "Not a directory" in failure()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_at(deaf.getsockname()[1], monkeypatch)
        assert "the network failed" in failure()
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        assert "HF_HUB_OFFLINE is set" in failure()
