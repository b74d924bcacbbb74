"""The settings of each stage and method."""

from typing import ClassVar, Literal, get_args

from pydantic import Field

from spamspark.settings.section import Section

Presence = Literal["keep", "sequences", "remove"]
Edge = Literal["word-word", "word-message", "topic-word", "topic-message"]


class LinearSettings(Section):
    c: float = Field(default=5.0, gt=0, description="Inverse strength of the L2 penalty.")
    rounds: int | None = Field(
        default=None, ge=1, description="Passes over several blocks. By default, 5 to 15."
    )


class EnsembleSettings(Section):
    unsure: float = Field(
        default=0.005, gt=0, lt=0.5, description="Nearer to 0 or 1 than this, `linear` decides."
    )
    encoder: str = Field(
        default="Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9",
        description="A sentence encoder on the Hugging Face hub, or nothing to do without.",
    )
    encoder_dir: str | None = Field(default=None, description="A folder or URI to use instead.")
    encoder_file: str = Field(
        default="onnx/model_quantized.onnx", description="Its network, beside `tokenizer.json`."
    )
    sample: int = Field(
        default=3000, ge=100, le=10_000, description="How many of the least sure it learns from."
    )


class CleaningSettings(Section):
    stop_words: Presence = Field(
        default="keep", description="`keep`, `remove`, or keep only in `sequences` for a network."
    )
    punctuation: Presence = Field(default="sequences", description="The same, for punctuation.")
    lemmas: bool = Field(default=False, description="Use each word's lemma, in its usual spelling.")
    stemming: bool = Field(default=False, description="Cut each word to its Porter stem.")
    spelling: bool = Field(default=False, description="Correct rare words that are one edit off.")
    slang: bool = Field(default=False, description="Spell out chat slang: `pls`, `omg`.")
    emoji: bool = Field(default=False, description="Replace each emoji by the words of its name.")
    repeated_letters: bool = Field(default=False, description="Cut runs of a letter to two.")
    links: Literal["keep", "mark", "remove"] = Field(
        default="keep", description="`keep` their words, `mark` each with one word, or `remove`."
    )
    numbers: Literal["shape", "mark", "remove"] = Field(
        default="shape", description="Keep their `shape` (`000`), `mark` each as `0`, or `remove`."
    )

    @property
    def uses_spark_nlp(self) -> bool:
        steps = self.lemmas, self.stemming, self.spelling, self.slang, self.stop_words != "keep"
        return any(steps)


class VocabularySettings(Section):
    size: int = Field(default=20_000, ge=2, description="Most terms kept.")
    min_messages: int = Field(
        default=2, ge=1, description="A term must occur in this many messages."
    )


class RepresentationSettings(Section):
    weighting: Literal["counts", "tfidf", "tft-idf"] = Field(
        default="tfidf", description="`counts`, `tfidf` or `tft-idf`."
    )
    unit_length: bool = Field(
        default=True, description="Scale TF-IDF and TFT-IDF rows to length 1."
    )
    reduction: Literal["none", "als", "svd", "nmf", "vectors"] = Field(
        default="none", description="`none`, `als`, `svd`, `nmf`, or a mean of word `vectors`."
    )
    dimensions: int = Field(default=30, ge=1, description="Width of the SVD or the NMF.")
    iterations: int = Field(default=7, ge=1, description="Their passes over the data.")


class TopicSettings(Section):
    count: int = Field(default=10, ge=1, description="Number of LDA topics.")
    iterations: int = Field(default=20, ge=1, description="Steps of MLlib's online LDA.")


class AlsSettings(Section):
    rank: int = Field(default=300, ge=1, description="Number of factors, if the data has as many.")
    iterations: int = Field(default=10, ge=1, description="Passes over the data.")
    penalty: float = Field(
        default=0.001, gt=0, description="Lambda, the L2 penalty on both factors."
    )
    rounds: int = Field(default=1, ge=1, le=2, description="r: 2 factorises the factors again.")
    second_rank: int | None = Field(
        default=None, ge=1, description="Rank of the second round. By default, half of the first."
    )


class LogisticSettings(Section):
    c: float | None = Field(
        default=None, gt=0, description="Inverse strength of the L2 penalty. By default, tuned."
    )


class ClassicalSettings(Section):
    classifier: Literal[
        "logistic",
        "gaussian-nb",
        "multinomial-nb",
        "knn",
        "tree",
        "adaboost",
        "forest",
        "svm",
        "rbf-svm",
        "sgd",
    ] = Field(default="svm", description="The scikit-learn classifier.")
    c: float = Field(default=10, gt=0, description="C of `logistic`, `svm` and `rbf-svm`.")
    smoothing: float = Field(default=0.01, gt=0, description="Alpha of `multinomial-nb`.")
    penalty: float = Field(default=0.0001, gt=0, description="Alpha of `sgd`.")
    neighbours: int = Field(default=5, ge=1, description="k of `knn`.")
    trees: int = Field(default=100, ge=1, description="Size of `adaboost` and `forest`.")
    sample: int = Field(default=50_000, ge=100, description="About the most messages learnt from.")


class EmbeddingSettings(Section):
    source: Literal["learned", "word2vec", "fasttext"] = Field(
        default="learned", description="`learned` with the network, `word2vec` or `fasttext`."
    )
    file: str | None = Field(
        default=None, description="Pretrained word2vec, GloVe or fastText vectors to use instead."
    )
    trainable: bool = Field(
        default=True, description="Let a network go on adjusting those vectors."
    )
    dimensions: int = Field(default=100, ge=1, description="Width of word2vec or fastText.")
    window: int = Field(default=10, ge=1, description="Their context, in words on each side.")
    epochs: int = Field(default=5, ge=1, description="Their passes over the text.")
    learning_rate: float = Field(default=0.025, gt=0, description="Their first step size.")
    sample: int = Field(default=200_000, ge=100, description="About the most messages they read.")


class NetworkSettings(Section):
    max_words: int = Field(
        default=200, ge=1, le=10_000, description="Tokens read of a message, to 10,000."
    )
    embedding: int = Field(default=32, ge=1, description="Width of a learned embedding.")
    units: int = Field(default=64, ge=1, description="Width of a recurrent layer, or of `dnn`.")
    layers: int = Field(default=1, ge=1, description="How many such layers are stacked.")
    filters: int = Field(default=64, ge=1, description="Width of the convolution.")
    window: int = Field(default=3, ge=1, description="Words that each filter sees.")
    pool: int = Field(default=4, ge=1, description="Steps that `cnn-lstm` pools into one.")
    readout: Literal["last", "mean", "max"] = Field(
        default="max", description="A message's vector is the `last` step, their `mean` or `max`."
    )
    hidden: int = Field(default=0, ge=0, description="Width of a ReLU layer before the output.")
    batch_norm: bool = Field(default=False, description="Normalise that vector over each batch.")
    dropout: float = Field(default=0.3, ge=0, lt=1, description="Dropped before each dense layer.")
    spatial_dropout: float = Field(
        default=0.2, ge=0, lt=1, description="Share of the embedding's width dropped in training."
    )
    word_dropout: float = Field(
        default=0.15, ge=0, lt=1, description="Share of words made unknown in training."
    )
    l2: float = Field(default=0, ge=0, description="L2 penalty on the ReLU layers.")
    weight_decay: float = Field(default=0, ge=0, description="Adam's decay of all weights.")
    class_weights: bool = Field(default=False, description="Weigh both classes alike in the loss.")
    batch: int = Field(default=32, ge=1, description="Messages in one step, on each rank.")
    similar_lengths: bool = Field(default=True, description="Batch messages of similar length.")
    learning_rate: float = Field(default=0.003, gt=0, description="Adam's step size.")
    epochs: int = Field(default=30, ge=1, description="Most passes over the data.")
    patience: int = Field(
        default=2, ge=1, description="Stop after this many epochs without progress."
    )
    least_gain: float = Field(
        default=0.0001, ge=0, description="The fall in validation loss that counts as progress."
    )
    ranks: int | None = Field(
        default=None, ge=1, description="Horovod ranks. By default, as many as are of use and fit."
    )
    retries: int = Field(default=2, ge=0, description="Times to resume after a rank has failed.")
    mixed_precision: bool | None = Field(
        default=None, description="Compute in 16-bit floats. By default, on GPUs only."
    )


class GraphSettings(Section):
    EDGES: ClassVar = get_args(Edge)

    window: int = Field(default=10, ge=2, le=100, description="Terms in a sliding window for PMI.")
    min_windows: int = Field(default=20, ge=1, description="Windows that two words must share.")
    neighbours: int = Field(default=5, ge=1, description="Strongest PMI edges kept for each word.")
    k1: float = Field(default=1.2, gt=0, description="How slowly BM25 saturates with repeats.")
    b: float = Field(default=0.75, ge=0, le=1, description="How much BM25 discounts long messages.")
    self_loop: float = Field(default=100, gt=0, description="Weight of each node's edge to itself.")
    without: tuple[Edge, ...] = Field(default=(), description="Kinds of edge to leave out.")
    random_edges: float = Field(
        default=0, ge=0, le=10, description="Random word edges to add, for each real one."
    )
    edges_dir: str | None = Field(
        default=None, description="Folder or URI to write the training messages' edges to."
    )


class JointSettings(Section):
    shared_only: bool = Field(
        default=False, description="Train only on messages that hold a shared word pair."
    )
    ham_inherits: bool = Field(
        default=False, description="Let ham inherit the other source's label, as spam does."
    )
    inherited_weight: float = Field(
        default=0.1, ge=0, le=1, description="Weight of an inherited label in the loss."
    )
    equal_sources: bool = Field(default=True, description="Weigh both sources alike in the loss.")
    threshold: float = Field(default=0.6, gt=0, lt=1, description="Of each chance, for `class`.")
