"""Small corpora and tiny models, made here."""

import json
import pickle
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import tokenizers
import torch
import transformers
from tokenizers import models, normalizers, pre_tokenizers, processors, trainers

from horsa.corpus.corpus import Corpus
from horsa.encoders.elmo.network import random_weights, read_architecture
from horsa.encoders.open import open_model
from horsa.encoders.options import EncodingOptions, Model
from horsa.runtime.work import Work

MINILM = "sentence-transformers/all-MiniLM-L6-v2"

TEXTS = (
    "Hi.",
    "The dog saw the cat.",
    "Janus symbolised change.",
    "I don't read e-mail, said Mr. Lee.",
    "The cat saw the dog.",
    " ".join(["one long day and a night"] * 10),
    "Yes.",
    "The dog saw the cat.",
)


def corpus_of(texts=TEXTS, ids=None, readings=None, **measures):
    ids = list(ids or (f"s{number}" for number in range(len(texts))))
    return Corpus(
        name="test",
        language="en",
        sentences=pd.DataFrame({"sentence_id": ids, "text": texts, **measures}),
        words=tuple(tuple(text.split(" ")) for text in texts),
        measures=tuple(measures),
        readings=pd.DataFrame() if readings is None else readings,
        word_readings=pd.DataFrame(),
        provenance={},
    )


def passages_of(passages, language="en"):
    """Return a corpus of these lists of sentences."""
    corpus = corpus_of([text for passage in passages for text in passage])
    names = [f"p{number}" for number, passage in enumerate(passages) for _ in passage]
    return replace(corpus, language=language, sentences=corpus.sentences.assign(passage=names))


def opened(spec, corpus=None, *, distance=None, unit="sentence", context=None, **options):
    corpus = corpus_of() if corpus is None else corpus
    spec = Model(spec, distance=distance) if distance else spec
    items = corpus.items(unit, context=context)
    return open_model("M", spec, items, EncodingOptions(**options), corpus=corpus)


def asked(spec, items, readout="surprisal", **options):
    """Ask a model for one readout of words, and for no vectors."""
    return open_model("M", spec, items, EncodingOptions(**options), vectors=False).ask(readout)


def bits(readout, **work):
    return readout.compute(Work(**{"cache": False, **work}))["surprisal"]


def arrays(model, **work):
    """Return a checked model's layers."""
    return [layer.data for layer in model.encode(Work(**work)).values()]


def vectors(spec, corpus=None, **options):
    """Return layers × items × dimensions, computed afresh."""
    return np.array(arrays(opened(spec, corpus, **options), cache=False))


def never(job, pieces):
    """A runner for work that must all be in the cache."""
    raise AssertionError(f"{len(pieces)} pieces were not in the cache")


class Counting:
    """A runner that keeps count, and sends its job and pieces as a cluster would."""

    def __init__(self, stop_after=None):
        self.done, self.stop_after = 0, stop_after

    def __call__(self, job, pieces):
        assert len(pickle.dumps(job)) < 2000
        sent = pickle.loads(pickle.dumps(job))
        for number in reversed(pieces):
            if self.done == self.stop_after:
                raise KeyboardInterrupt
            self.done += 1
            yield number, sent(pickle.loads(pickle.dumps(pieces[number])))


def make_tokenizer(kind, **settings):
    if kind == "wordpiece":
        backend = tokenizers.Tokenizer(models.WordPiece(unk_token="[UNK]"))
        backend.normalizer = normalizers.BertNormalizer()
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        roles = {"cls": "[CLS]", "pad": "[PAD]", "sep": "[SEP]", "unk": "[UNK]"}
        trainer = trainers.WordPieceTrainer(
            vocab_size=90, special_tokens=list(roles.values()), initial_alphabet=list("[]")
        )
        backend.post_processor = processors.TemplateProcessing(
            "[CLS] $A [SEP]", special_tokens=[("[CLS]", 0), ("[SEP]", 2)]
        )
    else:
        backend = tokenizers.Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        roles = {"eos": "<|end|>"}
        trainer = trainers.BpeTrainer(
            vocab_size=290,
            special_tokens=["<|end|>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        )
    backend.train_from_iterator(TEXTS, trainer)
    roles = {f"{role}_token": token for role, token in roles.items()}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **roles, **settings)


_SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 300}
_BERT = {"intermediate_size": 24, "max_position_embeddings": 256, "pad_token_id": 1}

#: Each architecture's class, kind of tokenizer, and settings of its own.
ARCHITECTURES = {
    "bert": ("AutoModel", "wordpiece", _BERT),
    "roberta": ("AutoModelForMaskedLM", "wordpiece", _BERT),
    "albert": ("AutoModel", "wordpiece", {**_BERT, "embedding_size": 8}),
    "distilbert": ("AutoModel", "wordpiece", {"hidden_dim": 24}),
    "convbert": ("AutoModel", "wordpiece", {**_BERT, "embedding_size": 16}),  # padding leaks in
    "xlnet": ("AutoModel", "wordpiece", {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 24}),
    "gpt2": ("AutoModelForCausalLM", "bytes", {"bos_token_id": 0, "eos_token_id": 0}),
    "llama": ("AutoModelForCausalLM", "bytes", {"intermediate_size": 24, "bos_token_id": None}),
    "gemma2": (
        "AutoModelForCausalLM",
        "bytes",
        {"intermediate_size": 24, "num_key_value_heads": 2, "head_dim": 8}
        | {"final_logit_softcapping": 2.0, "bos_token_id": None},
    ),
    "opt": ("AutoModel", "bytes", {"ffn_dim": 24, "word_embed_proj_dim": 16}),
    "t5": ("AutoModelForSeq2SeqLM", "wordpiece", {"d_kv": 8, "d_ff": 24}),
    "bart": (
        "AutoModel",
        "wordpiece",
        {"decoder_layers": 1, "decoder_attention_heads": 2, "encoder_ffn_dim": 8},
    ),
}

_CAUSAL = ("gpt2", "llama", "gemma2", "opt")


def save_model(folder, architecture="bert", *, seed=0, tokenizer=None, **settings):
    """Save a tiny model whose every weight, the norms' too, is random."""
    auto_class, kind, own = ARCHITECTURES[architecture]
    config = transformers.AutoConfig.for_model(architecture, **{**_SIZES, **own, **settings})
    torch.manual_seed(seed)
    model = getattr(transformers, auto_class).from_config(config)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    (tokenizer or make_tokenizer(kind)).save_pretrained(folder)
    return str(folder)


def states_by_definition(spec, texts, *, start_token=True):
    """Yield each sentence's layers × tokens × dimensions, read alone, and its encoding."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(spec)
    model = transformers.AutoModel.from_pretrained(spec, dtype=torch.float32).eval()
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    start = getattr(model.config, "bos_token_id", None) or tokenizer.eos_token_id
    for text in texts:
        encoded = tokenizer(text, return_special_tokens_mask=True, return_offsets_mapping=True)
        if start_token and model.config.model_type in _CAUSAL:
            encoded["input_ids"].insert(0, start)
            encoded["special_tokens_mask"].insert(0, 1)
            encoded["offset_mapping"].insert(0, (0, 0))
        with torch.no_grad():
            states = model(torch.tensor([encoded["input_ids"]]), output_hidden_states=True)
        yield torch.cat(states.hidden_states).double().numpy(), encoded


def means_by_definition(spec, texts=TEXTS, *, start_token=True):
    """Return layers (from 0) × sentences × dimensions."""
    means = [
        states[:, np.array(encoded["special_tokens_mask"]) == 0].mean(axis=1)
        for states, encoded in states_by_definition(spec, texts, start_token=start_token)
    ]
    return np.stack(means, axis=1)


ELMO_OPTIONS = {
    "lstm": {
        "cell_clip": 0.5,
        "use_skip_connections": True,
        "n_layers": 2,
        "proj_clip": 0.2,
        "projection_dim": 6,
        "dim": 10,
    },
    "char_cnn": {
        "embedding": {"dim": 3},
        "filters": [[1, 4], [3, 5]],
        "n_highway": 2,
        "n_characters": 262,
        "max_characters_per_token": 12,
        "activation": "relu",
    },
}


def save_elmo(folder, prefix=""):
    folder.mkdir(exist_ok=True)
    options = folder / f"{prefix}options.json"
    options.write_text(json.dumps(ELMO_OPTIONS))
    rng = np.random.default_rng(0)
    with h5py.File(folder / f"{prefix}weights.hdf5", "w") as stored:
        for name, array in random_weights(read_architecture(options), 1).items():
            stored[name] = array + rng.normal(0, 0.3, array.shape).astype(np.float32)
    return folder
