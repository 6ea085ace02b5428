"""An external decoder, set up in a folder with one table, language model and input."""

import shlex
import signal
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from corpora.bitext import Sentences, Trees
from corpora.brackets import plain_brackets, spelled_as
from corpora.errors import StsgError
from corpora.text import read_lines, split_tokens
from decoder_io.decoder.settings import SearchSettings
from decoder_io.drivers.programs import INPUT, N_BEST, OUTPUT, PROGRAMS
from decoder_io.export import write_texts
from decoder_io.filtering import matching_rules
from decoder_io.formats import get_format
from decoder_io.formats.base import LM_TEXT, DecoderFormat, Setup, text_of
from decoder_io.formats.decoder_input import input_lines, lm_lines
from decoder_io.ngram.arpa import write_arpa
from decoder_io.ngram.model import MARKERS, NgramModel
from decoder_io.tuning.protocol import NBest
from decoder_io.weights import Weights
from stsg.synchronous.rules import RuleTable

_LOG = "log.txt"
_LINES_QUOTED = 8

Translation = tuple[list[str], dict[str, float]]


class ExternalDecoder:
    """A `Tunable`. It writes its files into `folder`, which must exist, and runs the program there.

    The table has the shape of the decoder's format, and trees are binarised as its were.
    `lm_text` is what `lm` was estimated from. NiuTrans needs it, since it reads no ARPA file.
    """

    def __init__(
        self,
        name: str,
        program: Path,
        table: RuleTable,
        lm: NgramModel,
        source: Trees | Sentences,
        folder: Path,
        settings: SearchSettings = SearchSettings(),
        threads: int = 1,
        *,
        lm_text: Sentences | None = None,
    ) -> None:
        form = get_format(name, "source" if isinstance(source, Trees) else "target")
        assert isinstance(form, DecoderFormat)
        self._name, self._program, self._form, self._folder = name, program, form, folder
        self._driver = PROGRAMS[name]
        self._pop_limit, self._threads = settings.pop_limit, threads
        self._natives = form.natives(list(table.features))
        self.feature_names = tuple(self._natives)
        labels = form.unknown_word_labels(table)
        self._setup = Setup(
            list(table.features), {}, "none", labels, form.lm_file, settings.max_span, lm.order
        )

        source_words, target_words = form.direction.orient(table.tree_words, table.string_words)
        source = replace(source, words=spelled_as(source.words, source_words))
        # The decoders disagree on what an empty input is, so they see none.
        lines = list(input_lines(form, source))
        self._inputs, self._given = len(source), np.flatnonzero(np.diff(source.start)).tolist()
        given = text_of(lines[index] for index in self._given)
        table = table.select(matching_rules(table, source, flat=form.shape.flat))
        form.write(table.select(np.flatnonzero(form.loadable(table))), folder / form.table_file)
        write_texts(folder, form.support_files(table) | {INPUT: given})
        self._write_lm(lm, lm_text, target_words)
        self._run_tools(form.table_commands())

    def _write_lm(self, lm: NgramModel, text: Sentences | None, table_words: list[str]) -> None:
        form = self._form
        if not (commands := form.lm_commands(lm.order)):
            words = map(form.target_word, _respelled(lm.words[len(MARKERS) :], table_words))
            write_arpa(replace(lm, words=[*MARKERS, *words]), self._folder / form.lm_file)
        elif text is None:
            raise StsgError(
                f"{form.title} reads no ARPA file; leave out --lm, and it makes a model"
            )
        else:
            text = replace(text, words=spelled_as(text.words, table_words))
            write_texts(self._folder, {LM_TEXT: text_of(lm_lines(form, text))})
            self._run_tools(commands)

    def configure(self, weights: Weights) -> list[str]:
        """Write the config, and return the command that translates in the folder."""
        setup = replace(self._setup, weights=weights)
        write_texts(self._folder, self._form.config(setup, self._name))
        options = self._driver.search_options
        options = options.format(pop_limit=self._pop_limit, threads=self._threads)
        return [str(self._program), *self._form.arguments(self._name), *shlex.split(options)]

    def n_best(self, weights: Weights, size: int) -> NBest:
        """Up to `size` translations of each input, with the features that `weights` names."""
        write_texts(self._folder, {N_BEST: ""})
        self._run(self._driver.listing(self.configure(weights), self._folder, size))
        lists: list[list[Translation]] = [[] for _ in range(self._inputs)]
        lines = filter(None, read_lines(self._folder / self._driver.list_file))
        try:
            for number, words, values in self._driver.entries(lines):
                lists[self._given[number]].append(self._translation(words, values))
        except (ValueError, IndexError) as error:
            raise self._failure(f"wrote {str(error)[:80]!r}, which is no n-best entry") from None
        if self._given and not any(lists):
            raise self._failure("translated nothing")
        return NBest.from_lists(weights, lists)

    def _translation(self, words: str, values: dict[str, float]) -> Translation:
        features = {
            name: values.get(native.name, 0.0) / native.scale
            for name, native in self._natives.items()
        }
        # A word that is spelled like a sentence mark was escaped, so these are the decoder's own.
        kept = (token for token in split_tokens(words) if token not in ("<s>", "</s>"))
        tokens = map(self._form.spelling.undo, kept)
        is_tree_text = self._form.direction.target == "tree"
        return list(map(plain_brackets, tokens) if is_tree_text else tokens), features

    def _run_tools(self, commands: Iterable[str]) -> None:
        """They are a format's fixed text, as in USAGE.txt."""
        for command in commands:
            self._run(["sh", "-c", command])

    def _run(self, command: list[str]) -> None:
        environment = self._driver.environment(self._program)
        with (
            (self._folder / INPUT).open("rb") as given,
            (self._folder / OUTPUT).open("wb") as output,
            (self._folder / _LOG).open("wb") as log,
        ):
            try:
                status = subprocess.call(
                    command,
                    cwd=self._folder,
                    env=environment,
                    stdin=given,
                    stdout=output,
                    stderr=log,
                )
            except OSError as error:
                raise self._failure(f"could not be started: {error.strerror}") from None
        if status < 0:
            raise self._failure(f"was ended by a signal: {signal.strsignal(-status)}")
        if status:
            raise self._failure(f"failed with status {status}")

    def _failure(self, what: str) -> StsgError:
        log = (self._folder / _LOG).read_text("utf-8", "replace").strip().splitlines()
        said = "".join(f"\n    {line[:300]}" for line in log[-_LINES_QUOTED:])
        return StsgError(
            f"the decoder {self._name} ({self._program}) {what}."
            + (f" Its last words:{said}\n" if said else " ")
            + f"Its files are in {self._folder}"
        )


def _respelled(words: list[str], table_words: list[str]) -> list[str]:
    """A model's brackets as the table spells them, unless the model has that spelling too."""
    taken = set(words)
    respelled = []
    for old, new in zip(words, spelled_as(words, table_words), strict=True):
        respelled.append(old if new in taken else new)
        taken.add(new)
    return respelled
