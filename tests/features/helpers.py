from types import SimpleNamespace

import pandas as pd

from horsa.corpus.corpus import Corpus
from horsa.errors import collect_notices
from horsa.features.options import FeatureOptions
from horsa.features.plan import make_plan
from horsa.runtime.work import Work


def make_corpus(texts, language="en"):
    """A corpus without readers, whose sentences are s1, s2, ..."""
    words = tuple(tuple(text.split(" ")) for text in texts)
    ids = [f"s{number}" for number in range(1, len(words) + 1)]
    return Corpus(
        name="test",
        language=language,
        sentences=pd.DataFrame({"sentence_id": ids, "text": texts}),
        words=words,
        measures=(),
        readings=pd.DataFrame(),
        word_readings=pd.DataFrame(),
        provenance={},
    )


def columns(corpus, unit="sentence", work=None, **options):
    items = corpus.items(unit)
    plan = make_plan(items, list(items.table), FeatureOptions(**options))
    return plan.compute(work or Work())


def compute(name, texts, language="en", unit="sentence", **options):
    """Return one feature of some sentences, or None if it is left out, and the notices."""
    with collect_notices() as notices:
        found = columns(make_corpus(texts, language), unit, features=(name,), **options).get(name)
    if found is not None:
        found = SimpleNamespace(values=found.values, provenance=found.provenance.model_dump())
    return found, notices


def values(name, texts, language="en", **options):
    return compute(name, texts, language, **options)[0].values.tolist()
