"""A methods paragraph and its references, written from what the result says was done."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from horsa.corpus.words import has_context
from horsa.encoders.checked import ModelProvenance
from horsa.features.feature import FeatureProvenance
from horsa.inference.findings import PROVISIONAL
from horsa.inference.options import AGREEMENT
from horsa.inference.resampling import FOLDS, REPEATS
from horsa.report.grid import comparison_name
from horsa.result.conclusion.findings import subject_of
from horsa.result.conclusion.wording import (
    counted,
    listed,
)
from horsa.result.derived import LOG
from horsa.result.run import RunRecord
from horsa.result.targets import (
    control_labels,
    controls_of,
    describe_threshold,
    main_targets,
    prose_name,
    split_form,
)
from horsa.rsa.distances import PRECOMPUTED

Source = ModelProvenance | FeatureProvenance


@dataclass(frozen=True)
class Paper:
    authors: str
    year: int
    title: str
    venue: str

    @property
    def in_text(self) -> str:
        return f"{self.authors} ({self.year})"

    @property
    def reference(self) -> str:
        return f"{self.in_text}. {self.title}. {self.venue}."


# Only the makers' own repositories: anyone may call a model "bert-base", whatever it is.
_PAPERS = {
    r"(google-bert/)?bert-(base|large)-[\w-]+": Paper(
        "Devlin et al.",
        2019,
        "BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding",
        "NAACL-HLT",
    ),
    r"(openai-community/)?gpt2(-medium|-large|-xl)?": Paper(
        "Radford et al.",
        2019,
        "Language Models are Unsupervised Multitask Learners",
        "OpenAI technical report",
    ),
    r"(FacebookAI/)?roberta-(base|large)": Paper(
        "Liu et al.",
        2019,
        "RoBERTa: A Robustly Optimized BERT Pretraining Approach",
        "arXiv:1907.11692",
    ),
    r"(FacebookAI/)?xlm-roberta-(base|large)": Paper(
        "Conneau et al.", 2020, "Unsupervised Cross-lingual Representation Learning at Scale", "ACL"
    ),
    # DistilGPT2's model card asks for this paper too.
    r"(distilbert/)?(distilbert-base-[\w-]+|distilgpt2|distilroberta-base)": Paper(
        "Sanh et al.",
        2019,
        "DistilBERT, a distilled version of BERT: smaller, faster, cheaper and lighter",
        "arXiv:1910.01108",
    ),
    r"EleutherAI/pythia-[\w.-]+": Paper(
        "Biderman et al.",
        2023,
        "Pythia: A Suite for Analyzing Large Language Models Across Training and Scaling",
        "ICML",
    ),
}


def _repository(source: Source) -> str | None:
    """Only a model from the hub is pinned as its name and its revision."""
    name = source.spec if isinstance(source, ModelProvenance) else source.source
    return name if source.revision and source.pinned == f"{name}@{source.revision}" else None


def hub_address(source: Source) -> str | None:
    repository = _repository(source)
    return f"https://huggingface.co/{repository}/tree/{source.revision}" if repository else None


def paper_of(source: Source) -> Paper | None:
    repository = _repository(source) or ""
    return next((paper for name, paper in _PAPERS.items() if re.fullmatch(name, repository)), None)


PAPER = (
    "Abdou, M., Kulmizev, A., Hill, F., Low, D. M., and Søgaard, A. (2019). Higher-order "
    "Comparisons of Sentence Encoder Representations. EMNLP-IJCNLP."
)
_BOUNDS = (
    "Berger, R. L. (1982). Multiparameter Hypothesis Testing and Acceptance Sampling. "
    "Technometrics, 24(4)."
)
_DISTANCES = {
    "correlation": "correlation distance (1 − Pearson's r)",
    "cosine": "cosine distance",
    "euclidean": "Euclidean distance",
    "mahalanobis": "Mahalanobis distance (shrinkage covariance)",
}
_POOLINGS = {
    "mean": "mean over the text's tokens",
    "word-mean": "mean over words of each word's tokens",
    "first": "the text's first token",
    "last": "the text's last token",
    "cls": "the model's first token",
}
_NORMALIZATIONS = {
    "center": "centred",
    "zscore": "z-scored",
    "length": "freed of a natural cubic spline of ranked sentence length, and z-scored",
}
_BASELINES = {
    "untrained": "the same architecture with random weights",
    "shuffled": "the same model on shuffled words",
}


def methods_paragraph(result: RunRecord) -> str:
    version = result.provenance.horsa_version
    sentences = [
        f"We used higher-order representational similarity analysis (Abdou et al., 2019), "
        f"as implemented in horsa {version}."
        if len(result.layers)
        else f"We used horsa {version}.",
        *_corpus(result),
        *(_model(result, label, model) for label, model in result.provenance.models.items()),
        *readout_sentences(result.provenance.readouts, result.unit),
        *_context(result),
        *_geometry(result),
        *_features(result),
        *_statistics(result),
    ]
    return " ".join(sentences)


def references(result: RunRecord) -> list[str]:
    about, methods = result.provenance, methods_paragraph(result)
    readouts = (one for own in about.readouts.values() for one in own.values())
    sources: list[Source] = [*about.models.values(), *about.features.values(), *readouts]
    return cited(methods, about.corpus.citation, sources, [_BOUNDS] * ("Berger, 1982" in methods))


def cited(methods: str, corpus: str | None, sources: list[Source], others: list[str]) -> list[str]:
    """List the references of a methods paragraph, each once."""
    every = [PAPER * ("Abdou et al." in methods), corpus]
    every += [paper.reference for source in sources if (paper := paper_of(source))]
    every += [*(source.citation for source in sources), *others]
    return list(dict.fromkeys(filter(None, every)))


def readout_sentences(
    readouts: Mapping[str, Mapping[str, FeatureProvenance]], unit: str = "word"
) -> Iterable[str]:
    every = {name: one for own in readouts.values() for name, one in own.items()}
    for name, one in every.items():
        yield _described(f"A word's {subject_of(name)} was {one.definition}", _boundary(one)) + "."
    if every and unit == "sentence":
        yield "A sentence had the mean of its words' values."


def _corpus(result: RunRecord) -> Iterable[str]:
    about = result.provenance
    size = counted(len(result.sentences), "item" if result.unit == "item" else "sentence")
    if result.unit == "word":
        words, passages = len(result.words), result.words["passage"].nunique()
        size = f"{counted(words, 'word')} in {size} and {counted(passages, 'passage')}"
    elif "document" in result.sentences:
        size += f" in {counted(result.sentences['document'].nunique(), 'document')}"
    left_out = about.excluded.readers
    readers = set(result.readings.get("reader", ())) - set(left_out)
    if readers:
        size += f", with data from {counted(len(readers), 'reader')}"
    if left_out:
        size += f" after the exclusion of {counted(len(left_out), 'reader')}"
    yield f"The corpus, {about.corpus.name}{_credit(about.corpus.citation)}, had {size}."
    forms = [split_form(result, name) for name in about.measures]
    if measures := [name for name, form in forms if form == "summed"]:
        yield (
            f"Each reading measure ({', '.join(measures)}) was averaged over readers, and taken "
            "both per word and summed over the sentence."
        )
    elif result.unit == "word" and readers and about.measures:
        yield "Each word's reading times were averaged over readers."
    yield from _skips(result)
    # Older results say only what was asked for, which was not always possible.
    is_strict = about.corpus.strict_first_pass
    if is_strict:
        yield "A word had no first pass if a later word was fixated before it."
    elif is_strict is None and about.settings.get("first_pass") == "strict":
        yield "A strict first pass was requested; the result does not record whether it was used."


def _credit(citation: str | None) -> str:
    """Cite a work by its first author and its year.

    >>> _credit("Cop, Dirix, Drieghe and Duyck (2017). Presenting GECO."), _credit("Ours")
    (' (Cop et al., 2017)', '')
    """
    found = re.match(r"([^,&(]+?)(,[^(]*| and [^(]*| &[^(]*| et al\.)? \((\d{4})\)", citation or "")
    return f" ({found[1]}{' et al.' * bool(found[2])}, {found[3]})" if found else ""


def _skips(result: RunRecord) -> Iterable[str]:
    """Read what became of skipped words off their stored values, whatever the settings say."""
    words = result.word_readings
    if "skipped" not in words or not words["skipped"].any():
        return
    measures = [name for name in result.provenance.measures if name in words]
    values = words.loc[words["skipped"], measures]
    # In a table of averages, how single readers' skips were counted is not known.
    which = "Skipped words" if "reader" in words else "Words with a mean time of 0"
    treatments = {
        "counted as 0": (values.fillna(0) == 0).all() & values.notna().any(),
        "were treated as missing": values.isna().all(),
    }
    for treatment, applies in treatments.items():
        if names := [split_form(result, name)[0] for name in measures if applies[name]]:
            yield f"{which} {treatment}{'' if applies.all() else f' for {listed(names)}'}."


def _model(result: RunRecord, label: str, model: ModelProvenance) -> str:
    own = result.layers[result.layers["model"] == label]
    layers = sorted(own["layer"])
    details = _revision(model)
    if len(layers) > 2 and layers[-1] - layers[0] == len(layers) - 1:
        details.append(f"layers {layers[0]} to {layers[-1]}")
    elif own["depth"].max() > 1:
        details.append(f"layer{'s' if len(layers) > 1 else ''} {listed(layers)}")
    if pooling := model.pooling:
        text = (
            "word"
            if result.unit == "word"
            else "text"
            if model.context != "passage"
            else "sentence"
        )
        details.append(_POOLINGS.get(pooling, pooling).replace("text", text))
    if start := model.start_token:
        details.append(f"after the start token {start}, which was not pooled")
    if dtype := model.dtype:
        details.append(dtype)
    source = _described(model.spec or "supplied as arrays", details + _cuts(model))
    if layers and (distance := model.compared_by or _DISTANCES.get(model.distance)):
        source += f", compared by {distance}"
    return f"Representation {label} was {source}.{_model_credit(model)}"


def model_sentences(models: Mapping[str, ModelProvenance]) -> Iterable[str]:
    for label, model in models.items():
        # A path on the author's machine tells a paper's reader nothing.
        name = model.spec and (
            PurePath(model.spec).name if PurePath(model.spec).root else model.spec
        )
        source = _described(name or "supplied as arrays", _revision(model))
        yield f"Model {label} was {source}.{_model_credit(model)}"


def _model_credit(model: ModelProvenance) -> str:
    credit = f" The model is described in {model.citation.rstrip('.')}." if model.citation else ""
    if address := hub_address(model):
        paper = paper_of(model)
        described = f"is described by {paper.in_text}, and " if paper and not credit else ""
        credit += f" The model {described}is available at {address}."
    return credit


def _hub_credit(feature: FeatureProvenance) -> list[str]:
    paper = paper_of(feature)
    cited = f"{paper.authors}, {paper.year}" if paper else None
    return list(filter(None, [cited, hub_address(feature)]))


def _revision(source: ModelProvenance | FeatureProvenance) -> list[str]:
    return [f"revision {source.revision}"] if source.revision else []


def _cuts(source: ModelProvenance | FeatureProvenance) -> list[str]:
    cut = source.truncated
    return [f"{counted(len(cut), 'sentence')} cut to fit the model"] if cut else []


def _described(name: str, details: list[str]) -> str:
    return f"{name} ({'; '.join(details)})" if details else name


def _context(result: RunRecord) -> Iterable[str]:
    about = result.provenance
    contexts = [model.context for model in about.models.values()]
    if not any([*contexts, *(feature.context for feature in about.features.values())]):
        return
    if about.items.context == "passage" and not has_context(result.sentences):
        yield "Models read each passage whole, and each passage was a single sentence."
    elif about.items.context == "passage":
        yield (
            "Models read each passage whole or, where it was too long, in windows that overlapped "
            "by half."
        )
    else:
        yield "Models read each sentence alone, without its context."


def _boundary(feature: FeatureProvenance) -> list[str]:
    trailing = "with the probability of the following word boundary (Pimentel and Meister, 2024)"
    return [trailing] if feature.word_boundary == "trailing" else []


def _geometry(result: RunRecord) -> Iterable[str]:
    geometry = result.provenance.geometry
    if normalized := _NORMALIZATIONS.get(result.provenance.settings["normalize"]):
        ready = result.layers.loc[result.layers["distance"] == PRECOMPUTED, "model"].unique()
        but = f", except in {listed(ready)}" if len(ready) else ""
        yield f"Each dimension of the vectors was first {normalized} across {result.unit}s{but}."
    if not result.pairs.empty:
        sample = geometry.sample
        others = (
            f"a random sample of {sample:,} {result.unit}s"
            if sample
            else f"all other {result.unit}s"
        )
        measure = comparison_name(result)
        yield (
            f"For {counted(len(result.pairs), 'pair')} of layers, a {result.unit}'s agreement was "
            f"measured by {measure}, comparing its distances to {others} in the two layers."
        )
    if len(result.rsm) > 1:
        count = geometry.rsm_sentences
        sampled = (
            f", on a random sample of {count:,} {result.unit}s" if count < len(result.items) else ""
        )
        yield f"Whole RDMs were compared by {comparison_name(result, 'rsm_comparison')}{sampled}."


def _features(result: RunRecord) -> Iterable[str]:
    features = result.provenance.features
    if supplied := [name for name, feature in features.items() if feature.supplied]:
        yield f"The data included {listed(prose_name(result, name) for name in supplied)}."
    described = [
        _described(
            prose_name(result, name),
            [
                *filter(None, [feature.unit]),
                f"from {feature.source}",
                *_revision(feature),
                *_hub_credit(feature),
                *_boundary(feature),
                *_cuts(feature),
            ],
        )
        for name, feature in features.items()
        if name not in supplied
    ]
    if described:
        yield f"We computed each {result.unit}'s {listed(described)}."


def _statistics(result: RunRecord) -> Iterable[str]:
    targets = main_targets(result)
    if not targets:
        return
    analysis = result.provenance.analysis
    if left_out := len(result.provenance.excluded.sentences):
        yield f"We kept {counted(left_out, 'sentence')} in the RDMs but out of the correlations."
    if left_out_words := [f"{n:,} {why}" for why, n in analysis.left_out.items() if n]:
        yield f"Some words were in the RDMs but not in the statistics: {listed(left_out_words)}."
    if (families := list(result.findings["family"].unique())) not in ([], [AGREEMENT]):
        yield f"We tested {listed(map(subject_of, families))}, each as one family of predictors."
    if any(name.startswith(LOG) for name in result.provenance.derived):
        yield "A log time was the mean of the readers' log times, without skips."
    if analysis.spillover:
        yield f"For spillover, each predictor was tested at lags 0 to {analysis.spillover}."
    yield (
        f"Predictors were related to each target by Spearman's ρ across {result.unit}s "
        "(two-sided), with Bonferroni and false discovery rate corrections over all predictors of "
        "the target."
    )
    controls = dict.fromkeys(name for target in targets for name in controls_of(result, target))
    if controls:
        names = listed(control_labels(result, targets))
        yield (
            f"Partial correlations controlled for {names}; "
            "numeric controls entered as natural cubic splines on their ranks, and no variable "
            "was its own control."
        )
    if set(analysis.divided) & set(targets):
        yield "Under control, totals over a sentence's words were divided by the number of words."
    if analysis.resamples:
        tests = "Max-statistic permutation tests"
        if result.unit == "word":
            tests = "Max-t tests, with standard errors clustered by passage and word type,"
        yield (
            f"{tests} used {analysis.resamples:,} resamples (seed {analysis.seed}). {analysis.rule}"
        )
    if analysis.resamples and not result.findings.empty:
        yield (
            f"A link passed if its {'controlled, ' * bool(controls)}max-statistic p was below "
            f"{describe_threshold(result)}. The same threshold marks significance in the tables."
        )
    else:
        yield f"The threshold for significance was {describe_threshold(result)}."
    if analysis.caution:
        yield analysis.caution
    elif analysis.resamples:
        yield (
            "Intervals inverted these tests, and so hold for all predictors at once. Bounds came "
            "from two one-sided jackknife tests of every pair at 0.05 (Berger, 1982)."
        )
    provisional = result.findings[result.findings["status"] == PROVISIONAL]
    for reason in provisional["reason"].unique():
        yield f"A link that passed was only provisional, since {reason}."
    if not result.gains.empty:
        likelihood = ", and Gaussian log-likelihood" * bool(result.gains["delta_ll"].count())
        yield (
            f"Gains in prediction (held-out R² of ranks{likelihood}) came from "
            f"{FOLDS}-fold cross-validation, repeated {REPEATS} times, with any pair or layer "
            "chosen in the training folds."
        )
    if not result.ceilings.empty:
        splits = "averaged over random splits" if analysis.resamples > 1 else "for one random split"
        yield (
            "The noise ceiling was the square root of the Spearman-Brown reliability, from the "
            f"correlation between two halves of the readers ({splits})."
        )
    if not result.baselines.empty:
        kinds = (_BASELINES.get(kind, kind) for kind in result.baselines["baseline"].unique())
        seeds = counted(result.baselines["seed"].nunique(), "seed")
        yield f"As a baseline we used {listed(kinds)} ({seeds})."
