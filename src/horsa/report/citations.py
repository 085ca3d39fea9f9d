"""Where a model can be had, and the paper that describes it."""

import re
from dataclasses import dataclass

from horsa.encoders.checked import ModelProvenance
from horsa.features.feature import FeatureProvenance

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
