import pandas as pd

from horsa.report.html import text_table
from horsa.report.run import corpus_facts
from tests.report.records import shaped


def test_numbers_line_up_and_a_small_p_is_not_zero():
    table = pd.DataFrame({"rho": [-0.5, None], "p": [0.25, 2e-9], "ms": [1234.5, 7.0]})
    assert text_table("", "", table).rows == [("−0.500", "0.250", "1,234"), ("n/a", "2e−09", "7")]


def test_a_long_table_is_cut_and_says_so():
    table = text_table("", "", pd.DataFrame({"n": range(1000)}))
    assert len(table.rows) == 200
    assert "200 of 1,000" in table.note


def test_no_zero_is_negative():
    table = pd.DataFrame({"rho": [-0.0, 0.5], "ms": [-0.0, 700.0]})
    assert text_table("", "", table).rows[0] == ("0", "0")


def test_the_corpus_summary_counts_what_there_is():
    facts = corpus_facts(shaped("excluded"))
    expected = {"sentences": "40", "readers": "2", "excluded sentences": "2", "lost trials": "3"}
    assert expected.items() <= facts.items()
    assert not {"readers", "documents"} & set(corpus_facts(shaped("nothing")))
