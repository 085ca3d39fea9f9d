"""Each format's files, built from its documentation out of one plain table."""

import h5py
import numpy as np
import pandas as pd
import rdata
import scipy.io

from tests.corpus.samples import saved, word_table

PASSAGES = {
    1: ["The café was closed, as it is.", "Mr. Smith said that was true.", "Nobody minded."],
    2: ["We left with the others.", "It rained, and they sang of null things."],
}


def plain():
    """Three readers. `document` and `number` place a sentence, and `index` a word in its text."""
    places = [(text, n) for text, own in PASSAGES.items() for n in range(1, len(own) + 1)]
    texts = dict(enumerate(sentence for own in PASSAGES.values() for sentence in own))
    table = word_table("abc", texts)
    table[["document", "number"]] = [places[sentence] for sentence in table["sentence_id"]]
    table["index"] = table.groupby(["reader", "document"]).cumcount() + 1
    table["total_fixation"] = np.ceil(table["total_fixation"] / 2).astype(int) * 2
    table["first_pass"] = table["first_pass"] // 2 * 2
    table["skip"] = (table["total_fixation"] == 0).astype(int)
    return table


def _named(table, **columns):
    return pd.DataFrame({new: table[old] for new, old in columns.items()})


def _blank_skips(table, mark):
    times = ["total_fixation", "first_pass"]
    return table.assign(
        **{name: table[name].astype(object).where(table[name] > 0, mark) for name in times}
    )


def _areas(table, mark):
    return _named(
        table, TRIAL_INDEX="document", IA_ID="index", IA_DWELL_TIME="total_fixation", IA_SKIP="skip"
    ).assign(
        IA_LABEL=table["word"] + " ",
        IA_FIRST_RUN_DWELL_TIME=_blank_skips(table, mark)["first_pass"],
    )


def dataviewer(table, folder):
    areas = _areas(table, ".").assign(RECORDING_SESSION_LABEL=table["reader"])
    areas.loc[table["reader"] == "b", "TRIAL_INDEX"] = 3 - table["document"]
    saved(areas, folder / "report.xls", sep="\t", encoding="utf-16")


def provo(table, folder):
    rows = _areas(table, "NA").assign(Participant_ID=table["reader"], Text_ID=table["document"])
    # The cloze norms lack each passage's first word, and some others.
    unnormed = table["index"].isin([1, 7, 8])
    rows["Sentence_Number"] = table["number"].astype(object).mask(unnormed, "NA")
    rows["Word"] = table["word"].str.strip(".,").replace("true", "TRUE").mask(unnormed, "NA")
    saved(rows, folder / "Provo_Corpus-Eyetracking_Data.csv", encoding="latin-1")


def onestop(table, folder):
    rows = _areas(table, ".").assign(
        participant_id=table["reader"],
        article_batch=1,
        article_id=table["document"],
        paragraph_id=1,
        difficulty_level="Adv",
        practice_trial=False,
        repeated_reading_trial=False,
    )
    again = rows.assign(repeated_reading_trial=True, IA_DWELL_TIME=1, TRIAL_INDEX=0)
    practice = rows.assign(practice_trial=True, article_id=0)
    saved(pd.concat([practice, again, rows]), folder / "ia_Paragraph.csv.zip")


def _meco(table):
    rows = _named(table, uniform_id="reader", sentnum="number", skip="skip").assign(lang="en")
    times = _blank_skips(table, np.nan)[["total_fixation", "first_pass"]].astype(float)
    return rows.assign(dur=times["total_fixation"], **{"firstrun.dur": times["first_pass"]})


def meco_1(table, folder):
    rows = _meco(table).assign(trialid=table["document"], ianum=table["index"], ia=table["word"])
    # One reader has a blank area, after which the indices differ; another has a wrong sentnum.
    rows.loc[(table["reader"] == "a") & (table["index"] > 3), "ianum"] += 1
    rows.loc[(table["reader"] == "b") & (table["index"] == 2), "sentnum"] = 2
    saved(
        pd.concat([rows, rows.iloc[[0]].assign(ianum=4, ia="")]), folder / "joint.csv", na_rep="NA"
    )


def meco_2(table, folder):
    rows = _meco(table).assign(
        itemid=table["document"], trialid=9, wordnum=table["index"], word=table["word"]
    )
    rows = rows.astype(dict.fromkeys(["uniform_id", "lang", "word"], object))
    rdata.write_rda(folder / "joint_l1_data_trimmed.rda", {"joint.data": rows})


def copco(table, folder):
    for reader, own in _blank_skips(table, "").groupby("reader"):
        rows = _named(
            own,
            trialId="document",
            speechId="document",
            sentenceId="sentence_id",
            wordId="index",
            word="word",
            word_total_fix_dur="total_fixation",
            word_first_pass_dur="first_pass",
        )
        saved(
            rows.assign(paragraphId=0, number_of_fixations=1 - own["skip"]),
            folder / f"{reader}.csv",
        )


def potec(table, folder):
    for (reader, text), own in table.groupby(["reader", "document"]):
        rows = _named(
            own,
            reader_id="reader",
            text_id="document",
            sent_index_in_text="number",
            word_index_in_sent="position",
            word_with_punct="word",
            TFT="total_fixation",
            FPRT="first_pass",
        )
        saved(
            rows.assign(word=own["word"].str.strip(".,")),
            folder / f"reader{reader}_{text}_merged.tsv",
            sep="\t",
        )


def potec_older(table, folder):
    rows = _named(
        table,
        reader="reader",
        itemid="document",
        SentenceIndex="number",
        WordIndexInSentence="position",
        WORD="word",
        TFT="total_fixation",
        FPRT="first_pass",
    )
    saved(rows, folder / "measures.txt", sep="\t")


def ucl(table, folder):
    ids = {"subj_nr": "reader", "sent_nr": "sentence_id", "word_pos": "position", "word": "word"}
    saved(_named(table, **ids, RTfirstpass="first_pass"), folder / "eyetracking.RT.txt", sep="\t")
    halves = _named(table, **ids).assign(fix_duration=table["total_fixation"] // 2)[
        table["skip"] == 0
    ]
    fixations = pd.concat([halves, halves, halves.assign(word_pos="NaN", word="-")])
    saved(fixations, folder / "eyetracking.fix.txt", sep="\t")
    saved(_named(table, **ids, RT="first_pass"), folder / "selfpacedreading.RT.txt", sep="\t")


def _geco_ids(table):
    """Word 7 of the first screen, which ends a sentence, gets GECO's faulty id."""
    trial, index = table["document"] + 40, table["index"] + 80
    return trial, index, "1-" + trial.astype(str) + "-" + index.astype(str)


def _geco_material(table):
    words = _named(table, WORD="word").assign(
        WORD_ID=_geco_ids(table)[2], SENTENCE_ID="1-" + (table["sentence_id"] + 283).astype(str)
    )
    return words.assign(WORD=words["WORD"].str.strip(".,")).drop_duplicates("WORD_ID")


def geco(table, folder):
    trial, index, ids = _geco_ids(table)
    rows = _named(
        _blank_skips(table, "."),
        PP_NR="reader",
        WORD="word",
        WORD_SKIP="skip",
        WORD_TOTAL_READING_TIME="total_fixation",
        WORD_GAZE_DURATION="first_pass",
    ).assign(PART=1, TRIAL=trial, WORD_ID_WITHIN_TRIAL=index, WORD_ID=ids)
    rows.to_excel(folder / "MonolingualReadingData.xlsx", sheet_name="DATA", index=False)
    material = _geco_material(table).query("WORD not in ['Mr', 'Smith']").reset_index(drop=True)
    material.loc[6:, "SENTENCE_ID"] = material["SENTENCE_ID"].shift(-1).ffill()
    with pd.ExcelWriter(folder / "EnglishMaterial.xlsx") as book:
        pd.DataFrame({"SENTENCE_ID": ["1-1"], "SENTENCE": ["The"]}).to_excel(
            book, sheet_name="SENTENCE"
        )
        material.to_excel(book, sheet_name="ALL", index=False)


def geco_export(table, folder):
    material = _geco_material(table).assign(WORD=table["word"])
    material.loc[2, "SENTENCE_ID"] = "#N/A"
    saved(material, folder / "EnglishMaterial_corrected.csv")
    rows = _named(table, sentence_id="sentence_id", TRT="total_fixation")
    rows = rows.assign(word=table["word"].str.lower(), word_id_orig=_geco_ids(table)[2])
    rows.loc[rows["word_id_orig"] == material["WORD_ID"][2], "sentence_id"] = 280
    for reader, own in rows.groupby(table["reader"]):
        own.to_csv(folder / f"{reader}-relfix-feats.csv.gz")


def zuco_export(table, folder):
    texts = [sentence for own in PASSAGES.values() for sentence in own]
    saved(pd.DataFrame({"sentence_id": range(5), "sentence": texts}), folder / "ssts_ZuCo.csv")
    for reader, own in table.groupby("reader"):
        rows = pd.DataFrame(
            {
                "Sent_ID": own["sentence_id"].astype(str) + "_NR",
                "Word_ID": own["position"] - 1,
                "Word": own["word"].str.strip(".,").str.lower(),
                "TRT": own["total_fixation"] // 2,
                "GD": own["first_pass"] // 2,
                "GPT": own["total_fixation"] // 2,
            }
        )
        saved(rows, folder / f"{reader}_SR.csv")


def _zuco_words(sentence):
    def samples(time):
        return np.full((1, 1) if time else (0, 0), time / 2)

    return [
        (w.word, samples(w.total_fixation), samples(w.first_pass)) for w in sentence.itertuples()
    ]


def zuco_1(table, folder):
    fields = [(name, object) for name in ("content", "TRT", "GD")]
    for reader, own in table.groupby("reader"):
        sentences = np.empty((1, 6), [("content", object), ("word", object)])
        sentences[0, 5] = ("Not recorded.", np.nan)
        for number, rows in own.groupby("sentence_id"):
            sentences[0, number] = (" ".join(rows["word"]), np.array([_zuco_words(rows)], fields))
        scipy.io.savemat(folder / f"results{reader}_SR.mat", {"sentenceData": sentences})


def zuco_2(table, folder):
    for reader, own in table.groupby("reader"):
        path = folder / f"results{reader}_NR.mat"
        with h5py.File(path, "w", userblock_size=512) as stored:
            _write_zuco_2(stored, own)
        with path.open("r+b") as stream:
            stream.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64")


def _write_zuco_2(stored, table):
    pool = stored.create_group("#refs#")

    def reference(value):
        if isinstance(value, str):
            value = np.array([[ord(letter)] for letter in value], np.uint16)
        item = pool.create_dataset(str(len(pool)), data=value if value.size else np.uint64([1, 0]))
        if not value.size:
            item.attrs["MATLAB_empty"] = 1
        return [item.ref]

    sentences = []
    for _, rows in table.groupby("sentence_id"):
        words = pool.create_group(str(len(pool)))
        for name, values in zip(
            ("content", "TRT", "GD"), zip(*_zuco_words(rows), strict=True), strict=True
        ):
            words.create_dataset(name, data=list(map(reference, values)), dtype=h5py.ref_dtype)
        sentences.append([words.ref])
    sentences.append(reference(np.full((1, 1), np.nan)))
    stored.create_dataset("sentenceData/word", data=sentences, dtype=h5py.ref_dtype)


def dundee_fixations(path, fixations):
    """Write (word, WNUM, FDUR) triples as a reader's file."""
    lines = [
        f"{word:<20} 1 1 4 4 10 {index:>4} {time:>4} 2 2 -99 3" for word, index, time in fixations
    ]
    header = "WORD   TEXT LINE OLEN WLEN XPOS WNUM FDUR OBLP WDLP LAUN TXFR"
    path.write_bytes("\r\n".join([header, *lines, ""]).encode("cp437"))


def dundee(table, folder):
    (folder / "items").mkdir()
    words = table[table["reader"] == "a"]
    for text, own in words.groupby("document"):
        lines = [
            f"{w.word:<20} {text} 1 1 1 1 1 4 4 0 0 0 {n} 1"
            for n, w in enumerate(own.itertuples(), 1)
        ]
        (folder / "items" / f"TX{text:02}WRDP.DAT").write_bytes("\r\n".join(lines).encode("cp437"))
    for (reader, text), own in table[table["skip"] == 0].groupby(["reader", "document"]):
        first = list(zip(own["word"], own["index"], own["first_pass"], strict=True))
        rest = own["total_fixation"] - own["first_pass"]
        noise = [("*Blink", -99, 80), ("\0\0\0", 0, 90), ("*Off-screen", 0, 70)]
        again = list(zip(own["word"], own["index"], rest, strict=True))
        dundee_fixations(folder / f"s{reader}{text:02}ma1p.dat", first + noise + again)
        dundee_fixations(folder / f"s{reader}{text:02}ma2p.dat", first)
    tokens = _named(words, Itemno="document", WNUM="index", SentenceID="number")
    saved(
        pd.concat([tokens, tokens.iloc[[3]]]).assign(ID=1),
        folder / "TheDundeeTreebank_v1-0.csv",
        sep="\t",
    )


def dundee_merged(table, folder):
    rows = _named(
        _blank_skips(table, ""),
        Participant="reader",
        Itemno="document",
        SentenceID="number",
        WNUM="index",
        WORD="word",
        Tot_fix_dur="total_fixation",
        First_pass_dur="first_pass",
    )
    rows["WORD"] = [["No", "body"] if word == "Nobody" else word for word in rows["WORD"]]
    saved(rows.explode("WORD"), folder / "en_Dundee_DLT_freq_goldtok.csv", sep="\t")


BUILDERS = {
    copco: "copco",
    dataviewer: "dataviewer",
    dundee: "dundee",
    dundee_merged: "dundee",
    geco: "geco",
    geco_export: "geco",
    meco_1: "meco",
    meco_2: "meco",
    onestop: "onestop",
    potec: "potec",
    potec_older: "potec",
    provo: "provo",
    ucl: "ucl",
    zuco_1: "zuco",
    zuco_2: "zuco",
    zuco_export: "zuco",
}
