"""Tiny random encoders saved by transformers, and the commands that run them."""

import functools
import io
import json

import numpy as np
import sentencepiece
import tokenizers
import torch
import transformers

from support.program import output
from support.tokenizer import character_map

transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()

TEXTS = [
    "The sprat is a small fish.",
    "",
    "It swims  in cold, salt water",
    "Ｆｕｌｌ ﬁn, café 字 🦉",
    "a",
    "Fish swim; water is cold. Is the small sprat a fish?",
]
CONTEXT = 64
WIDTH = 64
ROBERTA_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]


def wordpiece_tokenizer():
    letters = "abcdefghijklmnopqrstuvwxyz.,?字"
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "fish", "the", "wat", "##er", *letters]
    names += [f"##{letter}" for letter in letters[:26]]
    return transformers.BertTokenizer({name: index for index, name in enumerate(names)})


def byte_level_tokenizer():
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    names = [*ROBERTA_SPECIALS, *alphabet, "is", "Ġa", "<mask>"]
    vocabulary = {name: index for index, name in enumerate(names)}
    return transformers.RobertaTokenizer(vocabulary, [("i", "s"), ("Ġ", "a")])


@functools.cache
def unigram_tokenizer():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([text.replace("🦉", "") for text in TEXTS] * 5),
        model_writer=model,
        vocab_size=60,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [(trained.id_to_piece(i), trained.get_score(i)) for i in range(3, len(trained))]
    return transformers.XLMRobertaTokenizer(
        [*((name, 0.0) for name in ROBERTA_SPECIALS), *pieces, ("<mask>", 0.0)],
        _spm_precompiled_charsmap=character_map(model.getvalue()),
        clean_up_tokenization_spaces=True,
    )


TOKENIZERS = {
    "bert": wordpiece_tokenizer,
    "roberta": byte_level_tokenizer,
    "xlm-roberta": unigram_tokenizer,
}


def save_encoder(folder, family, auto_class="AutoModel", **changes):
    """Norms and biases are random too, and all are large enough that a wrong mechanism shows."""
    tokenizer = TOKENIZERS[family]()
    settings = {
        "vocab_size": len(tokenizer),
        "hidden_size": WIDTH,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": CONTEXT + (0 if family == "bert" else 2),
        "type_vocab_size": 2 if family == "bert" else 1,
        "layer_norm_eps": 0.01,
    }
    config = transformers.AutoConfig.for_model(family, **{**settings, **changes})
    torch.manual_seed(0)
    model = getattr(transformers, auto_class).from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(0, 0.15 if parameter.dim() == 2 else 0.7)
    model.save_pretrained(folder)
    tokenizer.model_max_length = CONTEXT
    tokenizer.save_pretrained(folder)
    return folder


def save_cross_encoder(folder, family, labels=1):
    return save_encoder(folder, family, "AutoModelForSequenceClassification", num_labels=labels)


def sentence_files(*more_modules, pooling=None):
    """What early versions of sentence-transformers save, which most published models have."""
    kinds = ["Transformer", "Pooling", *more_modules]
    modules = [
        {
            "idx": index,
            "name": str(index),
            "path": f"{index}_{kind}" if index else "",
            "type": f"sentence_transformers.models.{kind}",
        }
        for index, kind in enumerate(kinds)
    ]
    pooling = pooling or {"pooling_mode_mean_tokens": True}
    return {
        "modules.json": modules,
        "1_Pooling/config.json": {"word_embedding_dimension": WIDTH, **pooling},
    }


def write_files(folder, files):
    """Writes each as JSON. The members of an object are added to any that are there."""
    for name, value in files.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        merges = path.exists() and isinstance(value, dict)
        path.write_text(json.dumps(json.loads(path.read_text()) | value if merges else value))
    return folder


def answers(command, *arguments, texts):
    printed = output(command, *arguments, stdin="".join(f"{text}\n" for text in texts))
    return np.array([json.loads(line) for line in printed.splitlines()], np.float32)


def embed(model, *options, texts=TEXTS):
    return answers("embed", model, *options, texts=texts)


def rerank(model, query, *options, texts=TEXTS):
    return answers("rerank", model, query, *options, texts=texts)


def reference_embeddings(model, texts=TEXTS):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(model), device="cpu").encode(texts)


def reference_scores(model, query, texts=TEXTS):
    from sentence_transformers import CrossEncoder

    return CrossEncoder(str(model), device="cpu").predict([(query, text) for text in texts])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def least_cosine(ours, theirs):
    return (unit(ours) * unit(theirs)).sum(-1).min()
