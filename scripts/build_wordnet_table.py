"""Rebuild the table of sense counts that horsa ships, from the database files of WordNet 3.0.

    sudo apt-get install wordnet-base
    python scripts/build_wordnet_table.py [--wordnet /usr/share/wordnet] [--out FOLDER]

The table lists every spelling that WordNet's morphology resolves to a lemma, with its number of
distinct synsets, so that counting a word's senses is one look-up. Phrases are left out.
"""

import argparse
import lzma
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

DATA = Path(__file__).parents[1] / "src" / "horsa" / "features" / "data"

#: Per part of speech, each ending of a lemma with the endings that inflect it. These are the rules
#: of WordNet's morphy(7), with the plural in -ves that NLTK adds.
ENDINGS = {
    "noun": {
        "": ["s"],
        "s": ["ses"],
        "f": ["ves"],
        "x": ["xes"],
        "z": ["zes"],
        "ch": ["ches"],
        "sh": ["shes"],
        "man": ["men"],
        "y": ["ies"],
    },
    "verb": {"": ["s", "es", "ed", "ing"], "e": ["es", "ed", "ing"], "y": ["ies"]},
    "adj": {"": ["er", "est"], "e": ["er", "est"]},
    "adv": {},
}


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="ascii").splitlines()


def read_notice(wordnet: Path) -> list[str]:
    """Return Princeton's notice, which heads each index in indented, numbered lines."""
    heading = [line for line in read_lines(wordnet / "index.adv") if line.startswith(" ")]
    notice = [line.strip().partition(" ")[2] for line in heading]
    if not any(line.startswith("WordNet 3.0 ") for line in notice):
        raise SystemExit(f"{wordnet} holds another version than WordNet 3.0.")
    return notice


def read_index(path: Path) -> dict[str, list[str]]:
    """Return each lemma's synsets. Its third field counts them, and they end its line."""
    rows = (line.split() for line in read_lines(path) if not line.startswith(" "))
    return {row[0]: row[-int(row[2]) :] for row in rows}


def regular_forms(lemma: str, part: str) -> Iterator[str]:
    for ending, inflected in ENDINGS[part].items():
        if lemma.endswith(ending):
            yield from (lemma.removesuffix(ending) + new for new in inflected)


def count_senses(wordnet: Path) -> dict[str, int]:
    synsets: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for part in ENDINGS:
        index = read_index(wordnet / f"index.{part}")
        rows = (line.split() for line in read_lines(wordnet / f"{part}.exc"))
        irregular = {form: lemmas for form, *lemmas in rows}
        links = [(form, lemma) for form, lemmas in irregular.items() for lemma in lemmas]
        for lemma in index:
            links.append((lemma, lemma))
            # A form on the list of exceptions is exempt from the rules: "bed" is not "be" + "ed".
            links += [(form, lemma) for form in regular_forms(lemma, part) if form not in irregular]
        for form, lemma in links:
            if lemma in index and "_" not in form:
                synsets[form].update((part, offset) for offset in index[lemma])
    return {form: len(synsets[form]) for form in sorted(synsets)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild horsa's table of WordNet sense counts.")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--out", type=Path, default=DATA)
    arguments = parser.parse_args()
    if not (arguments.wordnet / "index.adv").is_file():
        parser.error(f"{arguments.wordnet} lacks WordNet's files. Install Debian's wordnet-base.")

    notice = read_notice(arguments.wordnet)
    counts = count_senses(arguments.wordnet)
    lines = [f"# {line}" for line in notice] + [f"{form} {n}" for form, n in counts.items()]
    packed = lzma.compress("\n".join(lines).encode("ascii"), preset=6 | lzma.PRESET_EXTREME)
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "wordnet-senses.txt.xz").write_bytes(packed)
    (arguments.out / "WORDNET-LICENSE").write_text("\n".join(notice) + "\n", encoding="ascii")
    print(f"{len(counts):,} forms in {len(packed):,} bytes, written to {arguments.out}")


if __name__ == "__main__":
    main()
