import json
import shutil

import numpy as np
import pandas as pd
import pytest

from horsa import read_corpus
from horsa.errors import HorsaWarning, InputError
from horsa.io import limits
from tests.corpus.samples import (
    MEASURES,
    TEXTS,
    assert_reads_as,
    by_definition,
    notices,
    saved,
    word_table,
)


def test_the_plain_table_gives_the_methods_measures(tmp_path):
    table = word_table()
    corpus = read_corpus(saved(table.drop(columns="position"), tmp_path / "mine.csv"))

    sentences = corpus.sentences
    assert_reads_as(corpus, table)
    assert sentences["sentence_id"].tolist() == list(TEXTS)
    assert [" ".join(words) for words in corpus.words] == list(TEXTS.values())
    assert sentences["word_length"][2] == 6
    np.testing.assert_allclose(
        sentences["first_pass_sum"], sentences["first_pass"] * sentences["n_words"]
    )
    sums = table.groupby(["reader", "sentence_id"], sort=False)["total_fixation"].sum()
    assert corpus.readings["total_fixation_sum"].tolist() == sums.tolist()
    assert (corpus.name, corpus.language, corpus.measures) == ("mine", "en", tuple(MEASURES))
    provenance = json.loads(json.dumps(corpus.provenance))
    assert (provenance["format"], provenance["notices"]) == ("words", [])
    assert list(provenance["files"]) == ["mine.csv"]


def test_ids_1_and_01_stay_apart(tmp_path):
    table = word_table(texts={"1": "A b.", "01": "C d.", "1.0": "E f."})
    assert read_corpus(saved(table, tmp_path / "t.csv")).sentences["sentence_id"].tolist() == [
        "1",
        "01",
        "1.0",
    ]


def _with_title(table, path):
    path.write_text(
        "Reading study;;\n\n" + table.to_csv(index=False, sep=";").replace("\n", "\n\n"), "utf-8"
    )


WAYS_OF_SAVING = {
    "semicolons": lambda table, path: saved(table, path, sep=";", decimal=","),
    "utf-16": lambda table, path: saved(table, path, sep="\t", encoding="utf-16"),
    "windows": lambda table, path: saved(table, path, encoding="cp1252", lineterminator="\r\n"),
    "mark": lambda table, path: saved(table, path, encoding="utf-8-sig"),
    "title and empty rows": _with_title,
    "capitals": lambda table, path: saved(table.rename(columns=str.upper), path),
    "shuffled": lambda table, path: saved(table.sample(frac=1, random_state=0), path),
    "row numbers": lambda table, path: table.to_csv(path),
    "excel": lambda table, path: table.to_excel(path.with_suffix(".xlsx"), startrow=2, index=False),
    "parquet": lambda table, path: table.to_parquet(path.with_suffix(".parquet")),
}
_REPORT_NAMES = {
    "reader": "RECORDING_SESSION_LABEL",
    "sentence_id": "TRIAL_INDEX",
    "position": "IA_ID",
    "word": "IA_LABEL",
    "total_fixation": "IA_DWELL_TIME",
    "first_pass": "IA_FIRST_RUN_DWELL_TIME",
}


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
@pytest.mark.parametrize(
    "layout",
    [
        "words",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("sentences", "dataviewer")),
    ],
)
def test_files_as_people_save_them_give_the_same_numbers(tmp_path, way, layout):
    table = clean = word_table()
    if layout == "dataviewer":
        table = table.assign(sentence_id=table["sentence_id"].factorize()[0]).rename(
            columns=_REPORT_NAMES
        )
    elif layout == "sentences":
        table = read_corpus(table).sentences[["sentence_id", "text", *MEASURES]]
    WAYS_OF_SAVING[way](table, tmp_path / "t.csv")

    corpus = read_corpus(next(tmp_path.iterdir()))

    assert corpus.provenance["format"] == layout
    assert_reads_as(corpus, clean)


def test_shuffled_rows_give_sentences_in_the_order_of_their_ids():
    table = word_table(texts={f"s{n}": f"Word number {n} here." for n in (1, 2, 10, 11)})
    shuffled = read_corpus(table.sample(frac=1, random_state=1))
    pd.testing.assert_frame_equal(shuffled.sentences, read_corpus(table).sentences)


def test_words_that_look_like_missing_values_are_intact(tmp_path):
    words = ["null", "None", "NA", '"', "."]
    rows = [
        f"{n}\t{word}\t{time}" for n in range(3) for word, time in zip(words, "1.234", strict=True)
    ]
    (tmp_path / "t.tsv").write_text("\n".join(["sentence_id\tword\ttotal_fixation", *rows]))

    corpus = read_corpus(tmp_path / "t.tsv")

    assert corpus.words[0] == tuple(words)
    np.testing.assert_array_equal(corpus.word_readings["total_fixation"][:5], [1, np.nan, 2, 3, 4])


def test_odd_words_are_kept_whole():
    words = ["don't", "\u200b", "e-mail,", "10\u00a0km", "[SEP]", "</script>"]
    table = pd.DataFrame(
        {"sentence_id": np.repeat([1, 2, 3], 6), "word": words * 3, "first_pass": 99}
    )
    corpus = read_corpus(table)
    assert corpus.words[1] == tuple(words)
    assert corpus.measures == ("first_pass", "first_pass_sum")


def test_without_a_reader_the_values_are_averages():
    table = word_table(readers=["r1"]).assign(trial=7)
    corpus = read_corpus(table.drop(columns="reader"))
    assert_reads_as(corpus, table)
    assert corpus.readings.empty
    assert set(corpus.sentences["trial"]) == {7}


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "zip"])
def test_files_without_a_reader_column_are_named_after_their_readers(tmp_path, packed):
    table, folder = word_table(readers=["p1", "p2", "p10"]), tmp_path / "readers"
    folder.mkdir()
    for reader, rows in table.groupby("reader"):
        saved(rows.drop(columns="reader"), folder / f"{reader}.csv")
    (folder / "README.txt").write_text("Notes.")
    (folder / "ages.csv").write_text("name,age\np1,20\n")

    corpus = read_corpus(shutil.make_archive(tmp_path / "all", "zip", folder) if packed else folder)

    assert_reads_as(corpus, table)
    assert corpus.readings["reader"].unique().tolist() == ["p1", "p2", "p10"]
    assert "ages.csv" in notices(corpus)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: "", "b.csv is empty"),
        (lambda rows: rows.iloc[:0].to_csv(index=False), "b.csv has no rows"),
        (lambda rows: rows.drop(columns="word").to_csv(index=False), "b.csv has no column 'word'"),
        (
            lambda rows: rows.drop(columns="first_pass").to_csv(index=False),
            "b.csv has no column for 'first_pass'",
        ),
    ],
)
def test_a_damaged_file_in_a_folder_is_not_passed_over(tmp_path, damage, message):
    saved(word_table(readers="a"), tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text(damage(word_table(readers="b")), "utf-8")
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path)


def test_columns_are_mapped_and_rows_are_filtered():
    table = word_table()
    practice = word_table(texts={"s2": "Just practice."})
    given = pd.concat([practice.assign(Practice=True), table.assign(Practice=False)])
    given = given.rename(columns={"word": "Region", "reader": "Who", "total_fixation": "TT"})
    columns = {"word": "region", "reader": "Who", "total_fixation": "TT"}

    assert_reads_as(read_corpus(given, columns=columns, where={"practice!": "1"}), table)
    corpus = read_corpus(given, columns=columns, where={"Practice": "FALSE", "reader": "r1,r3"})
    assert_reads_as(corpus, table[table["reader"] != "r2"])
    with pytest.raises(InputError, match=r"No row.*Who=r9, where the column holds 'r1'"):
        read_corpus(given, columns=columns, where={"Who": "r9"})


def test_further_numeric_columns_can_be_targets_or_measures():
    table = word_table()
    table = table.assign(n400=np.linspace(-3, 3, len(table)), remark="fine")

    unasked, asked = read_corpus(table), read_corpus(table, measures=["n400"])

    assert_reads_as(unasked, table, ["n400"])
    assert unasked.measures == tuple(MEASURES)
    assert asked.measures == (*MEASURES, "n400", "n400_sum")
    assert read_corpus(table, columns={"eeg": "n400"}).measures[-2] == "eeg"
    assert read_corpus(table.drop(columns=MEASURES[::2])).measures == ("n400", "n400_sum")


def test_skipped_missing_and_zero_stay_distinct():
    table = word_table(readers=["a", "b"], texts={"1": "One two three.", "2": "No.", "3": "Yes."})
    table["total_fixation"] = [100, 0, np.nan, 50, 50, 300, 200, 400, 50, 50]
    table["first_pass"] = [100, np.nan, np.nan, 50, 50, 300, 200, 400, 50, 50]
    table["regressions"] = [0, 0, 0, 0, 0, 0, 2, 0, 0, 0]

    def first(**options):
        return read_corpus(table, **options).sentences.iloc[0]

    assert first()[["total_fixation_sum", "first_pass_sum", "regressions_sum"]].tolist() == [
        700,
        700,
        1,
    ]
    assert first(skipped="missing")[["total_fixation_sum", "regressions_sum"]].tolist() == [800, 2]
    assert first(empty_cells="skipped")["total_fixation_sum"] == 500
    own = read_corpus(table).readings.iloc[0]
    assert own["total_fixation"] == 50
    assert np.isnan(own["total_fixation_sum"])
    assert "--empty-cells" in notices(read_corpus(table))


def test_a_word_that_everyone_skipped_adds_nothing_to_the_sum():
    table = word_table()
    table.loc[table["position"] == 2, ["total_fixation", "first_pass"]] = 0
    corpus = read_corpus(table, skipped="missing")
    fixated = table.replace({"total_fixation": {0: np.nan}})
    np.testing.assert_allclose(corpus.sentences["total_fixation"], by_definition(fixated))
    assert corpus.sentences["total_fixation_sum"][2] == corpus.sentences["total_fixation"][2]


def test_a_long_sentence_without_fixations_is_lost_but_a_short_one_is_skipped():
    table = word_table()
    unread = (table["reader"] == "r1") & table["sentence_id"].isin(["s10", "s1"])
    table.loc[unread, ["total_fixation", "first_pass"]] = 0

    corpus = read_corpus(table)

    assert_reads_as(corpus, table[~(unread & (table["sentence_id"] == "s10"))])
    assert corpus.sentences["n_readers"].tolist() == [3, 2, 3, 3, 3]
    assert corpus.provenance["counts"]["lost trials"] == 1


def test_a_sentence_without_a_reading_time_stays():
    table = word_table().astype({"first_pass": float})
    table.loc[table["sentence_id"] == "s1", "first_pass"] = np.nan
    table.loc[table["sentence_id"] == "s1", "total_fixation"] = 200
    with pytest.warns(HorsaWarning) as given:
        sentences = read_corpus(table).sentences
    assert sentences[["total_fixation", "first_pass"]].count().tolist() == [5, 4]
    assert "1 for first_pass" in str(given[-1].message)


def test_a_sentence_that_lacks_one_measure_keeps_the_other():
    table = word_table()
    table.loc[table["sentence_id"] == "s2", "total_fixation"] = np.nan
    assert_reads_as(read_corpus(table), table)


def test_an_empty_column_is_no_measure():
    corpus = read_corpus(word_table().assign(first_pass=np.nan))
    assert corpus.measures == ("total_fixation", "total_fixation_sum")
    assert "first_pass" not in corpus.sentences


def test_strict_first_pass_needs_a_flag():
    table = word_table()
    with pytest.raises(InputError, match="first_pass_skip"):
        read_corpus(table, first_pass="strict")
    flagged = table.assign(first_pass_skip=table["position"] == 2)
    expected = table.assign(first_pass=table["first_pass"].where(table["position"] != 2, 0))
    assert_reads_as(read_corpus(flagged, first_pass="strict"), expected)
    assert_reads_as(read_corpus(flagged), table)


def test_ids_that_restart_in_each_document_are_prefixed():
    parts = [
        word_table(texts={"1": f"First of {name}.", "2": f"Last of {name}."}).assign(document=name)
        for name in "ab"
    ]
    table = pd.concat(parts)
    sentences = read_corpus(table).sentences
    assert sentences["sentence_id"].tolist() == ["a-1", "a-2", "b-1", "b-2"]
    assert sentences["document"].tolist() == ["a", "a", "b", "b"]
    for lacking in (["document"], ["document", "position"]):
        with pytest.raises(InputError, match=r'columns={"document": "NAME"}'):
            read_corpus(table.drop(columns=lacking))


def test_without_ids_a_splitter_cuts_each_document():
    expected = [
        "Mr. Smith joined the U.S. Army.",
        '"Stop!" he said.',
        "“I will not.",
        "You know it.”",
        "A heading",
        "It cost 3.50 (e.g. for tea).",
    ]
    texts = {"a": " ".join(expected[:5]), "b": expected[5]}
    table = word_table(texts=texts).rename(columns={"sentence_id": "document"})
    sentences = read_corpus(table).sentences
    assert sentences["text"].tolist() == expected
    assert sentences["sentence_id"].tolist() == ["a-1", "a-2", "a-3", "a-4", "a-5", "b-1"]


def test_the_first_sentences_alone():
    corpus = read_corpus(word_table(), first_sentences=3)
    assert_reads_as(corpus, word_table().query("sentence_id in ['s2', 's10', 's1']"))
    assert len(corpus.readings) == 9


@pytest.mark.parametrize(
    ("change", "notice"),
    [
        (
            lambda t: t.assign(total_fixation=t["total_fixation"] / 1e3, first_pass=0.1),
            "seconds, not milli",
        ),
        (lambda t: t.assign(total_fixation=t["total_fixation"] * 1e3), "microseconds"),
        (
            lambda t: t.assign(first_pass=t["total_fixation"], total_fixation=t["first_pass"]),
            "swapped",
        ),
        (lambda t: word_table(texts={**TEXTS, "x": "* * *"}), "without a letter"),
        (lambda t: t[t["position"] != 3], "positions have gaps"),
        (lambda t: t.assign(word=t["word"] + " too"), "several words"),
        (lambda t: t.assign(word=t["word"].replace("café", None)), "keep_default_na"),
        (lambda t: word_table(texts={**TEXTS, "again": TEXTS["s1"]}), "Duplicate sentences"),
        (
            lambda t: word_table(
                texts={n: f"Der Hund {n} schläft in der Sonne." for n in range(20)}
            ),
            "--language",
        ),
    ],
)
def test_oddities_are_reported(change, notice):
    assert notice in notices(read_corpus(change(word_table())))


def _with_cell(column, value):
    def change(table):
        table = table.astype({column: object})
        table.loc[4, column] = value
        return table

    return change


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[t["sentence_id"].isin(["s1", "s2"])], {}, "has 2 sentences, but at least 3"),
        (lambda t: t.drop(columns="word"), {}, "no column 'word'.*columns={.word."),
        (lambda t: t.drop(columns=MEASURES[::2]), {}, "no column 'total_fixation' or 'first_pass'"),
        (_with_cell("first_pass", "fast"), {}, "row 6, column first_pass: 'fast'"),
        (_with_cell("total_fixation", -99), {}, "row 6, column total_fixation: .* -99 is negative"),
        (_with_cell("first_pass", 1e308), {}, "row 6, column first_pass"),
        (lambda t: t.assign(total_fixation="", first_pass="."), {}, "no value at all"),
        (lambda t: t, {"columns": {"first_pass_sum": "position"}}, "computed from first_pass"),
        (_with_cell("reader", ""), {}, "row 6, column reader: the cell is empty"),
        (_with_cell("position", ""), {}, "row 6, column position: the cell is empty"),
        (lambda t: t, {"columns": {"word": "token"}}, "no column 'token'"),
        (lambda t: t, {"columns": {"subject": "reader"}}, "cannot be the name of a measure"),
        (lambda t: t, {"measures": ["go_past"]}, r"no column 'go_past' \(`measures`\)"),
        (lambda t: t, {"where": {"lang": "en"}}, r"no column 'lang' \(`where`\)"),
        (lambda t: t, {"format": "provo"}, "not in the format provo.*Participant_ID"),
        (lambda t: t, {"format": "dundee"}, "not in the format dundee"),
        (lambda t: t, {"language": "English"}, "ISO 639"),
        (lambda t: t, {"colums": {}}, "no setting 'colums'"),
    ],
)
def test_bad_input_is_explained(tmp_path, change, options, message):
    with pytest.raises(InputError, match=message):
        read_corpus(saved(change(word_table()), tmp_path / "t.csv"), **options)


def test_what_is_no_corpus_is_explained(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "t.csv").touch()
    for source, message in [
        (tmp_path / "t.csv", "is empty"),
        (tmp_path / "empty", "holds no table"),
        (tmp_path / "absent", "not the name of an open corpus.*provo"),
        ({"a": "A dict."}, "a path, a name, a DataFrame or a list"),
        (pd.DataFrame(), "no column 'word'"),
    ]:
        with pytest.raises(InputError, match=message):
            read_corpus(source)


def test_a_sentence_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SENTENCE_WORDS", 7)
    with pytest.raises(InputError, match="'01' has 8 words, and the limit is 7"):
        read_corpus(word_table())


@pytest.mark.parametrize(("given", "code"), [("eng", "en"), ("en-GB", "en"), ("GER", "de")])
def test_a_language_has_one_code(given, code):
    assert read_corpus(word_table(), language=given).language == code
