"""The hub's answers, from a server of our own on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants

from horsa.errors import InputError
from tests.encoders.support import arrays, opened, vectors

COMMIT = "c0ffee" * 6 + "0123"


@pytest.fixture
def hub(bert, tmp_path, monkeypatch):
    """Serves the tiny BERT as lab/tiny. `refusal` is a status and an error code for `refused`.

    `busy` has a status for some requests, by their number.
    """
    state = SimpleNamespace(refusal=None, refused="", downloads=[], waits=[], asked=0, busy={})

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = Path(bert) / self.path.rpartition("/")[2]
            state.asked += 1
            if state.asked in state.busy:
                self.answer(state.busy[state.asked], {})
            elif state.refusal and state.refused in self.path:
                self.answer(state.refusal[0], {"X-Error-Code": state.refusal[1]})
            elif "/resolve/" not in self.path or not file.is_file():
                self.answer(404, {"X-Error-Code": "EntryNotFound"})
            else:
                body = file.read_bytes()
                self.answer(200, {"ETag": hashlib.sha256(body).hexdigest()}, body)
                state.downloads += [file.name] * (self.command == "GET")

        do_GET = do_HEAD

        def answer(self, status, headers, body=b""):
            self.send_response(status)
            for name, value in {**headers, "X-Repo-Commit": COMMIT}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
    # transformers keeps its client, which would take this address into later tests.
    monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", state.waits.append)  # between the client's tries
    state.stop = lambda: (server.shutdown(), server.server_close())
    yield state
    state.stop()


def test_weights_are_fetched_only_when_needed_and_then_work_offline(hub, bert):
    source = opened("lab/tiny")
    assert source.provenance["revision"] == COMMIT
    assert "model.safetensors" not in hub.downloads

    online = arrays(source, cache=False)
    hub.stop()

    np.testing.assert_array_equal(online, vectors(bert))
    np.testing.assert_array_equal(online, vectors("lab/tiny"))
    assert hub.waits == []


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "RepoNotFound", "Unknown model 'lab/tiny@v2'"),
        (404, "RevisionNotFound", "no such revision"),
        (404, "EntryNotFound", "Unknown model"),
        (403, "GatedRepo", "is gated"),
        (403, "", r"refused \(HTTP 403\)"),
        (503, "", "cannot be reached"),
    ],
)
def test_the_hubs_refusals_are_told_apart(hub, status, code, message):
    hub.refusal = status, code

    with pytest.raises(InputError, match=message):
        opened("lab/tiny@v2")


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
def test_no_one_busy_answer_ends_a_run(hub, bert, status, tmp_path, monkeypatch):
    vectors("lab/tiny")
    expected, n_requests = vectors(bert), hub.asked

    for request in range(1, n_requests + 1):
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / str(request)))
        hub.asked, hub.busy = 0, {request: status}
        np.testing.assert_array_equal(vectors("lab/tiny"), expected)


def test_a_hub_model_without_safetensors_is_refused_at_once(hub):
    hub.refusal, hub.refused = (404, "EntryNotFound"), "safetensors"

    with pytest.raises(InputError, match="no PyTorch weights"):
        opened("lab/tiny")


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    with pytest.raises(InputError, match=r"cannot be reached \(HF_HUB_OFFLINE is set\)"):
        opened("lab/tiny")


def test_no_network_is_a_clear_error_at_any_point(hub):
    source = opened("lab/tiny")
    hub.stop()

    for attempt in (
        lambda: arrays(source, cache=False),
        lambda: opened("lab/tiny"),
        lambda: opened("lab/other"),
    ):
        with pytest.raises(InputError, match=r"not on this machine, and .* cannot be reached"):
            attempt()


def test_a_name_that_the_hub_would_not_allow_is_unknown(hub):
    with pytest.raises(InputError, match="Unknown model 'bert large'"):
        opened("bert large")


def test_a_hub_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "hub").write_text("a file, where the folder should be")

    with pytest.raises(InputError, match=r"Cannot write to .*HF_HOME"):
        opened("lab/tiny")
