"""Downloads, against a server that these tests start on loopback."""

import functools
import hashlib
import re
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from horsa import read_corpus
from horsa.corpus.locating import OPEN_CORPORA, OpenCorpus
from horsa.errors import InputError
from horsa.runtime.download import Download
from tests.corpus.samples import assert_reads_as, notices, saved, word_table


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.is_up:  # or else hang up without an answer
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch, empty_cache):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(Handler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests, server.is_up = [], True
        server.file = saved(word_table(), tmp_path / "published")
        server.url = f"http://127.0.0.1:{server.server_port}/published"
        checksum = f"sha256:{hashlib.sha256(server.file.read_bytes()).hexdigest()}"
        corpus = OpenCorpus("Maker (2020).", "CC0", (Download("tiny.csv", server.url, checksum),))
        monkeypatch.setitem(OPEN_CORPORA, "tiny", corpus)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_a_corpus_is_downloaded_once_and_credited(server):
    read_corpus("tiny")
    corpus = read_corpus("Tiny")
    assert_reads_as(corpus, word_table())
    assert server.requests == ["/published"]
    assert "Please cite Maker (2020). Licence: CC0." in notices(corpus)
    assert (corpus.provenance["source"], corpus.provenance["licence"]) == ("tiny", "CC0")


def test_a_damaged_copy_is_downloaded_again(server, empty_cache):
    read_corpus("tiny")
    (empty_cache / "corpora/tiny/tiny.csv").write_text("damaged")
    assert_reads_as(read_corpus("tiny"), word_table())
    assert len(server.requests) == 2


def test_a_file_with_another_checksum_is_kept_but_used_only_by_its_path(server, empty_cache):
    revised, folder = word_table(seed=1), empty_cache / "corpora/tiny"
    saved(revised, server.file)
    for _ in range(2):
        with pytest.raises(InputError, match="does not match its checksum") as refusal:
            read_corpus("tiny")
    assert f"give the folder {folder} " in str(refusal.value)
    assert [path.name for path in folder.iterdir()] == ["tiny.csv"]
    assert_reads_as(read_corpus(folder), revised)

    server.is_up = False
    with pytest.raises(InputError, match=re.escape(f"give the folder {folder} ")):
        read_corpus("tiny")
    assert_reads_as(read_corpus(folder), revised)


def test_without_a_connection_the_message_says_which_file_to_put_where(server, empty_cache):
    server.is_up = False
    place = empty_cache / "corpora" / "tiny" / "tiny.csv"
    with pytest.raises(InputError, match=re.escape(f"save {server.url} as {place}")):
        read_corpus("tiny")
    place.write_bytes(server.file.read_bytes())
    assert_reads_as(read_corpus("tiny"), word_table())


def test_a_file_that_has_moved_is_reported(server):
    server.file.unlink()
    with pytest.raises(InputError, match="the server answered 404"):
        read_corpus("tiny")


def test_a_result_folder_does_not_hide_a_name(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("tiny", "out"):
        (tmp_path / name / "tables").mkdir(parents=True)
        (tmp_path / name / "study.toml").touch()
    assert_reads_as(read_corpus("tiny"), word_table())
    with pytest.raises(InputError, match="holds a result"):
        read_corpus("out")


def test_a_path_wins_over_a_name(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.file.rename("tiny")
    assert read_corpus("tiny").provenance["licence"] is None
    assert server.requests == []


@pytest.mark.parametrize("name", OPEN_CORPORA)
def test_every_open_corpus_has_a_checksum_and_a_credit(name):
    corpus = OPEN_CORPORA[name]
    assert corpus.citation
    assert corpus.licence
    for download in corpus.downloads:
        assert download.url.startswith("https://")
        assert re.fullmatch("md5:[0-9a-f]{32}|sha256:[0-9a-f]{64}", download.checksum)
