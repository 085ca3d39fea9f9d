"""What experiments, R, Stata and treebanks write."""

import csv

import numpy as np
import pandas as pd
import pytest
import rdata

from horsa import read_corpus
from horsa.corpus.loading import inspect_corpus
from horsa.errors import InputError
from tests.corpus.samples import TEXTS, assert_reads_as, notices, saved, word_table

TABLE = word_table(texts=dict(zip("12345", TEXTS.values(), strict=True))).assign(
    self_paced=lambda table: table["first_pass"] + 100
)


def ibex_lines(row, word):
    start = f"17000{row.reader[1]},same_lab,{{}},{row.sentence_id},0,filler,NULL"
    yield f"{start.format('DashedSentence')},{row.position},{word},{row.self_paced},false,abc"
    if word.endswith("."):
        yield f"{start.format('Question')},Was it 7?,Yes,1,900"


def pcibex_lines(row, word):
    # In the second list, the same number stands for another sentence.
    item = 6 - int(row.sentence_id) if row.reader == "r2" else row.sentence_id
    start = f"17000{row.reader[1]},same_lab,PennController,{item},0,filler,NULL"
    if row.position == 1:
        yield f"{start},PennController,0,_Trial_,Start,1700,77,NULL"
        yield "# 14. Reading time."
    yield f"{start},Controller-DashedSentence,s,{row.position},{word},17,7,{row.self_paced},false"


@pytest.mark.parametrize("lines", [ibex_lines, pcibex_lines])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_raw_ibex_results(tmp_path, lines, encoding):
    rows = [line for row in TABLE.itertuples() for line in lines(row, row.word.replace(",", "%2C"))]
    (tmp_path / "results").write_text("\n".join(["#", "# Results on Monday", *rows]), encoding)

    corpus = read_corpus(tmp_path / "results")

    assert (corpus.provenance["format"], corpus.measures[0]) == ("ibex", "self_paced")
    assert corpus.sentences["n_readers"].tolist() == [3] * 5
    assert corpus.sentences["trial"].tolist() == [1, 2, 3, 4, 5]
    assert_reads_as(corpus, TABLE, ["self_paced"])


def maze_lines(row, word, time, correct):
    start = f"17000{row.reader[1]},same_lab,Maze,{row.sentence_id},0,filler,NULL"
    yield f"{start},{row.position - 1},{word},x-x-x,0,{correct},{time},abc"


def pcibex_maze_lines(row, word, time, correct):
    start = f"17000{row.reader[1]},same_lab,PennController,{row.sentence_id},0,filler,NULL"
    yield "# 16. Reading time to first answer."
    yield f"{start},Controller-Maze,m,{row.position - 1},{word},17,x-x-x,0,{correct},{time},abc"


def ibex_file(folder, lines):
    (folder / "results").write_text("\n".join(["# Results on Monday", *lines]), "utf-8")
    return folder / "results"


@pytest.mark.parametrize("lines", [maze_lines, pcibex_maze_lines])
def test_after_a_mistake_in_the_maze_the_times_are_missing(tmp_path, lines):
    erred = (TABLE["reader"] == "r1") & (TABLE["sentence_id"] == "2")
    table = TABLE.assign(maze=TABLE["self_paced"].mask(erred & (TABLE["position"] > 2)))
    table["correct"] = np.where(erred & (table["position"] > 1), "no", "yes")
    rows = [
        line
        for row in table.fillna({"maze": -1}).astype({"maze": int}).itertuples()
        for line in lines(
            row, row.word.replace(",", "%2C"), row.maze if row.maze > 0 else None, row.correct
        )
    ]

    corpus = read_corpus(ibex_file(tmp_path, rows))

    assert corpus.measures == ("maze", "maze_sum")
    assert_reads_as(corpus, table, ["maze"])
    right = read_corpus(tmp_path / "results", where={"correct": 1})
    assert_reads_as(right, table[table["correct"] == "yes"], ["maze"])


def test_an_odd_ibex_row_costs_only_its_own_time(tmp_path):
    table = TABLE.assign(self_paced=TABLE["self_paced"].mask(TABLE.index == 2, -1740))
    rows = [
        line for row in table.itertuples() for line in ibex_lines(row, row.word.replace(",", "%2C"))
    ]

    corpus = read_corpus(
        ibex_file(tmp_path, [*rows, "170001,same_lab,DashedSentence,9,0,code,NULL,4815"])
    )

    assert_reads_as(corpus, table.replace({"self_paced": {-1740: np.nan}}), ["self_paced"])
    assert all(part in notices(corpus) for part in ("Negative times", "recorded no time"))


@pytest.mark.parametrize(("factor", "unit"), [(1000, "microseconds"), (0.001, "seconds")])
def test_a_reader_in_another_unit_is_named(tmp_path, factor, unit):
    table = TABLE.assign(
        self_paced=TABLE["self_paced"] * np.where(TABLE["reader"] == "r2", factor, 1)
    )
    rows = [
        line for row in table.itertuples() for line in ibex_lines(row, row.word.replace(",", "%2C"))
    ]
    path = ibex_file(tmp_path, rows)

    with pytest.raises(InputError, match=f"reader '170002-same_lab' are in another .* like {unit}"):
        read_corpus(path)
    assert "another unit" in inspect_corpus(path)["problems"][0]
    others = read_corpus(path, where={"reader!": "170002-same_lab"})
    assert_reads_as(others, TABLE[TABLE["reader"] != "r2"], ["self_paced"])


def test_r_data_in_a_code_page_of_windows(tmp_path):
    table = word_table().astype(dict.fromkeys(["reader", "sentence_id", "word"], object))
    rdata.write_rda(tmp_path / "s.rda", {"words": table}, compression=None, format_version=2)
    data = (tmp_path / "s.rda").read_bytes()
    # Such a text has no flag for its encoding, and then its length and its bytes.
    old, new = b"\0\0\x80\x09\0\0\0\x05caf\xc3\xa9", b"\0\0\0\x09\0\0\0\x04caf\xe9"
    (tmp_path / "s.rda").write_bytes(data.replace(old, new))
    with pytest.raises(InputError, match="cp1252"):
        read_corpus(tmp_path / "s.rda")
    assert_reads_as(read_corpus(tmp_path / "s.rda", encoding="cp1252"), word_table())


def test_ibex_without_comments_is_read_as_it_was_shown(tmp_path):
    stored = {"Nobody": "<b>Nobody</b>", "rained": "rai&#110;ed<br>", "them": "them%25"}
    lines = [
        line.replace("filler", "Practice2" if row.sentence_id == "2" else "filler")
        for row in TABLE.itertuples()
        for line in ibex_lines(row, stored.get(row.word, row.word.replace(",", "%2C")))
    ]
    (tmp_path / "results.csv").write_text("\n".join(lines), "utf-8")

    corpus = read_corpus(tmp_path / "results.csv", format="ibex")

    shown = TABLE[TABLE["sentence_id"] != "2"].replace({"word": {"them": "them%"}})
    assert_reads_as(corpus, shown, ["self_paced"])
    (tmp_path / "results.csv").write_text("1.7E+09" + "\n".join(lines)[6:], "utf-8")
    with pytest.raises(InputError, match="line 1: the seconds"):
        read_corpus(tmp_path / "results.csv", format="ibex")


def test_linger_files_with_one_subject_number_are_two_readers(tmp_path):
    for reader, rows in TABLE.groupby("reader"):
        lines = [
            f"7\texp\t{row.sentence_id}\ta\t{row.position - 1}\t{row.word}\t-\t{row.self_paced}"
            for row in rows.itertuples()
        ]
        (tmp_path / f"{reader}.dat").write_text("\n".join(lines), "utf-8")

    assert_reads_as(read_corpus(tmp_path, format="linger"), TABLE, ["self_paced"])


@pytest.mark.parametrize(
    ("marks", "passages"),
    [({0: "# newdoc id = story"}, [0] * 4), ({0: "# newdoc", 3: "# newdoc"}, [0, 0, 0, 1])],
)
def test_a_treebanks_documents_are_its_passages(tmp_path, marks, passages):
    blocks = [
        f"{marks.get(n, '# note')}\n1\t{word}\t_\tX\t_\t_\t0\tdep\t_\t_\n\n"
        for n, word in enumerate("ABCD")
    ]
    (tmp_path / "a.conllu").write_text("".join(blocks))

    words = read_corpus(tmp_path / "a.conllu").items("word").words

    assert words["passage"].factorize()[0].tolist() == passages


def test_a_folder_of_linger_files(tmp_path):
    for reader, rows in TABLE.groupby("reader"):
        lines = ["# a comment"]
        for row in rows.itertuples():
            start = (
                f"{reader} {'practice' if row.sentence_id == '1' else 'exp'} {row.sentence_id} a"
            )
            lines.append(f"{start} {row.position - 1} {row.word} - {row.self_paced}")
            asked = ["? Y 1 1500", "?q1 N 0 900", "!choice a b 1 800", "%blank 1 700"]
            lines += [f"{start} {asked[int(row.sentence_id) % 4]}"] * row.word.endswith(".")
        (tmp_path / f"{reader}.dat").write_text("\n".join(lines), "utf-8")

    corpus = read_corpus(tmp_path)

    assert corpus.sentences["sentence_id"].tolist()[:2] == ["exp-2-a", "exp-3-a"]
    assert_reads_as(corpus, TABLE[TABLE["sentence_id"] != "1"], ["self_paced"])
    assert corpus.sentences[["item", "condition"]].iloc[0].tolist() == ["2", "a"]
    assert "Practice trials were left out" in notices(corpus)
    assert_reads_as(read_corpus(tmp_path, where={"practice": "0,1"}), TABLE, ["self_paced"])
    (tmp_path / "r3.dat").write_text("\n".join([*lines, "r3 exp 9 a 0 cut"]), "utf-8")
    with pytest.raises(InputError, match=r"r3\.dat, line 33"):
        read_corpus(tmp_path)


@pytest.mark.parametrize("has_text", [True, False], ids=["CoNLL-U", "CoNLL-X"])
def test_a_treebank_is_a_corpus(tmp_path, has_text):
    texts = ["We don't mind.", "It (the fog) lifted, too.", "Go # 1!"]
    tokens = ["We do n't mind .", "It ( the fog ) lifted , too .", "Go # 1 !"]
    lines = []
    for text, forms in zip(texts, tokens, strict=True):
        lines += [f"# text = {text}"] * has_text
        lines += [
            f"{n}\t{form}\t_\tX\tX\t_\t0\tdep\t_\t_" for n, form in enumerate(forms.split(), 1)
        ]
        lines.append("")
    (tmp_path / "a.conll").write_text("\n".join(lines))
    assert read_corpus(tmp_path).sentences["text"].tolist() == texts


def test_one_of_several_frames_or_sheets_is_named(tmp_path):
    frames = {"people": pd.DataFrame({"age": [20, 30]}), "words": word_table()}
    rdata.write_rda(
        tmp_path / "s.RData",
        {k: v.astype(dict.fromkeys(v.select_dtypes("str"), object)) for k, v in frames.items()},
    )
    with pd.ExcelWriter(tmp_path / "s.xlsx") as book:
        word_table(seed=1).to_excel(book, sheet_name="pilot")
        frames["words"].to_excel(book, sheet_name="words")
    with pytest.raises(InputError, match=r"'people', 'words'.*s\.RData:words"):
        read_corpus(tmp_path / "s.RData")
    for name in ("s.RData", "s.xlsx"):
        corpus = read_corpus(f"{tmp_path / name}:words")
        assert_reads_as(read_corpus(corpus.provenance["source"]), frames["words"])
        with pytest.raises(InputError, match="has no 'wrods'"):
            read_corpus(f"{tmp_path / name}:wrods")


def with_row_names(table, path, **how):
    table.set_axis([str(n + 1) for n in range(len(table))]).to_csv(path, index_label=False, **how)


def with_longer_header(table, path):
    path.write_text(table.to_csv(index=False).replace("\n", ",\n", 1), "utf-8")


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: with_row_names(table, path, sep="\t", quoting=csv.QUOTE_NONNUMERIC),
        lambda table, path: with_row_names(table, path, sep=" "),
        lambda table, path: saved(table, path, sep=" "),
        lambda table, path: path.write_text(table.to_string(index=False), "utf-8"),
        with_longer_header,
        lambda table, path: table.to_stata(path, write_index=False, version=118),
    ],
    ids=["row names", "bare row names", "spaces", "aligned", "longer header", "stata"],
)
def test_tables_as_r_and_stata_write_them(tmp_path, save):
    table = word_table()
    save(table[["sentence_id", *table.columns.drop("sentence_id")]], tmp_path / "t.txt")
    assert_reads_as(read_corpus(tmp_path / "t.txt"), table)


def test_ids_that_parquet_stores_as_a_range(tmp_path):
    index = pd.RangeIndex(0, 10, 2, name="sentence_id")
    pd.DataFrame({"text": list(TEXTS.values())}, index).to_parquet(tmp_path / "t.parquet")
    assert read_corpus(tmp_path / "t.parquet").sentences["sentence_id"].tolist() == list("02468")


@pytest.mark.slow
def test_the_levy_and_keller_files(shared):
    folder = shared / "data" / "levy-keller"
    eyes = read_corpus(folder / "Exp2fillersFreq.txt.gz", columns={"total_fixation": "TFT"})
    times = eyes.sentences.set_index("sentence_id")["total_fixation"]
    assert (len(eyes), eyes.readings["reader"].nunique()) == (48, 28)
    assert times[["29", "30"]].round(2).tolist() == [266.23, 389.99]
    assert "no punctuation" in eyes.provenance["doubts"][0]

    path = folder / "E1SPRlevykellerExp1.txt.gz"
    paced = read_corpus(path, regions="keep")
    times = paced.sentences.set_index("sentence_id")["rt"]
    assert (len(paced), paced.readings["reader"].nunique()) == (150, 28)
    assert times[["LKrep-1-a", "LKrep-1-b"]].round(2).tolist() == [669.14, 760.94]
