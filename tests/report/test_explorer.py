import base64
import json
from dataclasses import replace

import numpy as np
import pytest

from horsa.report import explorer
from horsa.report.run import RunReport
from tests.report.records import HOSTILE, make_record, shaped


def unpacked(text, dtype):
    return np.frombuffer(base64.b64decode(text), dtype)


def assert_faithful(record, sentences):
    """Compare every packed agreement and neighbour with the record's, by sentence id."""
    rows = record.sentences.reset_index().set_index("sentence_id")["index"][sentences["ids"]]
    rows, count = rows.to_numpy(), sentences["count"]
    assert sentences["texts"] == list(record.sentences["text"][rows])
    agreement = unpacked(sentences["agreement"], "<u2") / sentences["levels"] * 2 - 1
    expected = record.agreement.iloc[rows[:count], 1:].to_numpy().T
    np.testing.assert_allclose(agreement, expected.ravel(), atol=2e-5)
    stored = record.neighbors["neighbor"].to_numpy().reshape(len(record.layers), -1, 10)
    neighbors = rows[unpacked(sentences["neighbors"], "<i4")]
    np.testing.assert_array_equal(neighbors, stored[:, rows[:count]].ravel())


def test_the_page_carries_every_sentence_of_a_small_result():
    sentences = explorer.page_data(shaped("full"))["items"]
    assert sentences["count"] == sentences["total"] == 40
    assert_faithful(shaped("full"), sentences)


def test_the_order_of_the_neighbors_table_does_not_matter():
    record = shaped("full")
    shuffled = replace(record, neighbors=record.neighbors.sample(frac=1, random_state=0))
    assert explorer.page_data(shuffled) == explorer.page_data(record)


def test_excluded_sentences_are_neighbours_but_not_points():
    sentences = explorer.page_data(shaped("excluded"))["items"]
    assert sentences["ids"][sentences["count"] :] == ["s0", "s7"]
    assert_faithful(shaped("excluded"), sentences)


@pytest.mark.slow
def test_a_result_over_the_budget_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(explorer, "BUDGET_BYTES", 150_000)
    record = make_record(n=2000, models=(("B", 3),), features=())
    data = explorer.page_data(record)
    assert 75_000 < len(explorer.to_script(data).encode()) <= 150_100
    assert_faithful(record, data["items"])
    assert f"sample of {data['items']['count']} of the 2,000" in RunReport(record).page()
    assert RunReport(record).page() == RunReport(record).page()


@pytest.mark.slow
def test_the_papers_size_is_whole_and_under_15_mb():
    record = make_record(n=2368, models=(("E", 3), ("B", 24)), controls=("none",))
    page = RunReport(record).page()
    assert len(page.encode()) < 15e6
    assert 'id="sampled"' not in page


@pytest.mark.parametrize("text", HOSTILE)
def test_no_text_can_end_the_data_element(text):
    script = explorer.to_script({"text": text})
    assert "<" not in script
    assert json.loads(script) == {"text": text}
