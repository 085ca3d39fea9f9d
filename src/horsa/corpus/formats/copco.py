"""CopCo, the Copenhagen corpus of Danish speeches: one file per reader."""

from horsa.corpus.description import FIRST_PASS, TOTAL, Format

COPCO = Format(
    name="copco",
    recognised_by=("speechId", "paragraphId", "sentenceId", "wordId", "word"),
    columns={
        "reader": "file",
        "document": "speechId",
        "sentence_id": "speechId+paragraphId+sentenceId",
        "trial": "trialId",
        "position": "wordId",
        "word": "word",
    },
    measures={TOTAL: "word_total_fix_dur", FIRST_PASS: "word_first_pass_dur"},
    durations=("word_first_fix_dur", "word_go_past_time", "word_mean_fix_dur"),
    empty_is_skipped=(TOTAL, FIRST_PASS),
    never_fixated=("number_of_fixations", 0),
    language="da",
    citation=(
        "Hollenstein, Barrett and Björnsdóttir (2022). The Copenhagen Corpus of Eye Tracking "
        "Recordings from Natural Reading of Danish Texts. LREC."
    ),
    licence="CC BY 4.0",
)
