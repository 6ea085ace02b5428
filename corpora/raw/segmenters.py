"""Units for the scripts that have no spaces between their words."""

import io
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import regex
from unicode_segmentation_rs import graphemes

from corpora.errors import StsgError
from corpora.raw.settings import Segmenter
from corpora.raw.spacing import HAN, HIRAGANA, KATAKANA, SOUTHEAST_ASIAN, UNSPACED

Segment = Callable[[str], list[str]]

# By language: the extra that installs a dictionary, and its packages.
DICTIONARIES = {"ja": ("fugashi", "unidic-lite"), "zh": ("rjieba",)}

_OTHER = rf"[^ {UNSPACED}]+"
# A learned unit stays within one script. That parts a Japanese stem from its particles and
# endings, which have other translations, and leaves few enough distinct runs to cut each once.
_RUNS_OF_ONE_SCRIPT = regex.compile(
    "|".join(rf"[{one}][{one}\p{{M}}]*" for one in (HAN, HIRAGANA, KATAKANA, SOUTHEAST_ASIAN))
    + f"|{_OTHER}"
)
_RUNS_OF_ANY_SCRIPT = regex.compile(rf"[{UNSPACED}][{UNSPACED}\p{{M}}]*|{_OTHER}")
is_unspaced = regex.compile(f"[{UNSPACED}]").match

_LONGEST_UNIT = 12
_LONGEST_RUN = 1000


def run_finder(segmenter: Segmenter) -> Callable[[str], list[str]]:
    """From a line to the stretches that are cut one by one. A dictionary needs more context."""
    runs = _RUNS_OF_ANY_SCRIPT if segmenter == "dictionary" else _RUNS_OF_ONE_SCRIPT
    return runs.findall  # type: ignore[no-any-return]


def unit_count(characters: int) -> int:
    return int(8 * characters**0.5)


def learn_units(runs: Counter[str]) -> bytes:
    """A SentencePiece unigram model (Kudo 2018) of runs of unspaced text, given their counts."""
    import sentencepiece

    counted = [(run, n) for run, n in runs.items() if is_unspaced(run) and len(run) <= _LONGEST_RUN]
    alphabet = len({character for run, _ in counted for character in run})
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=_repeated(counted),
        model_writer=model,
        vocab_size=alphabet + 10 + unit_count(sum(len(run) * n for run, n in counted)),
        hard_vocab_limit=False,
        character_coverage=1.0,
        max_sentencepiece_length=_LONGEST_UNIT,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        split_by_unicode_script=False,
        num_threads=4,  # fixed, since the order of its sums follows the threads
        minloglevel=2,
    )
    return model.getvalue()


def _repeated(counted: list[tuple[str, int]]) -> Iterable[str]:
    for run, n in counted:
        yield from [run] * n


def load_segmenter(segmenter: Segmenter, language: str, units: bytes) -> Segment:
    """The pieces that it gives always spell the run."""
    if segmenter == "characters":
        return graphemes  # type: ignore[no-any-return]
    cut = _dictionary(language) if segmenter == "dictionary" else _unigram_model(units)

    def segment(run: str) -> list[str]:
        pieces = cut(run) if len(run) <= _LONGEST_RUN else []
        return pieces if "".join(pieces) == run else graphemes(run)

    return segment


def _unigram_model(units: bytes) -> Segment:
    import sentencepiece

    try:
        model = sentencepiece.SentencePieceProcessor(model_proto=units)
    except RuntimeError as error:
        raise StsgError(f"the recipe's learned units are damaged: {error}") from error
    return lambda run: model.encode(run, out_type=str)


def _dictionary(language: str) -> Segment:
    try:
        if language == "zh":
            import rjieba

            return rjieba.cut  # type: ignore[no-any-return]
        import fugashi
        import unidic_lite
    except ImportError:
        raise StsgError(f"this dictionary is an extra: pip install 'stsg[{language}]'") from None
    # Named, or fugashi would take the full UniDic wherever that is installed.
    folder = unidic_lite.DICDIR
    tagger: Any = fugashi.GenericTagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"')
    return lambda run: tagger.parse(run).split()
