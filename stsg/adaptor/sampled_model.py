"""The model that a sampler leaves: each chain's last counts, held still."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import count, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.bitext import Sentences
from stsg.adaptor._sampler import Sampler
from stsg.adaptor.compiled import CompiledGrammar
from stsg.adaptor.corpus import Corpus
from stsg.adaptor.model import FoldsIn, LexiconEntry, Model
from stsg.adaptor.segments import SLOTS, new_votes, rules_of_labels, winning_cuts
from stsg.adaptor.settings import Decode, InputOptions
from stsg.adaptor.snapshot import Snapshot
from stsg.adaptor.topics import word_weights
from stsg.adaptor.trees import Brackets, TreeMaker
from stsg.runs.archives import Archive
from stsg.runs.files import Format

RUN = Format("stsg-adaptor-sample", 1)
MODEL = Format("stsg-adaptor-model", 2)  # 1 had no threshold, and was never a morphology


class SampledModel(Model):
    """All chains vote on a segmentation. Trees and the lexicon are the first chain's."""

    format = MODEL

    def __init__(
        self,
        compiled: CompiledGrammar,
        options: InputOptions,
        chains: Sequence[Snapshot],
        learns_rules: bool,
        decode: Decode,
        threshold: float,
    ) -> None:
        super().__init__(compiled, options)
        self.chains = [chain.without_derivations() for chain in chains]
        self.charts = len(chains)
        self.learns_rules = learns_rules
        self.decode = decode
        self.threshold = threshold

    def rule_weights(self) -> NDArray[np.float64]:
        """Each rule's prior weight, plus its count if the rules were learned."""
        return self.compiled.rule_prior + self.learns_rules * self.chains[0].rule_count

    def _hyperparameters(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self.chains[0].discount, self.chains[0].concentration

    def _stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        facts = {
            "chains": len(self.chains),
            "learns_rules": self.learns_rules,
            "threshold": self.threshold,
            "is_morphology": False,
            "decode": self.decode,
        }
        arrays: dict[str, NDArray[Any]] = {}
        for number, chain in enumerate(self.chains):
            arrays |= chain.named_arrays(number)
        return facts, arrays

    def _sampler(self, chain: Snapshot, strings: Sentences) -> Sampler:
        sampler = Sampler(self.compiled, strings, self.learns_rules)
        sampler.state.restore(chain)
        return sampler

    def _segment(
        self, corpus: Corpus, strings: Sentences, labels: Sequence[str], pool: Executor
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        wanted = rules_of_labels(self.compiled.grammar, labels)
        samplers = (self._sampler(chain, strings) for chain in self.chains)
        drawn = list(pool.map(Sampler.draw_cuts, samplers, repeat(wanted), count()))
        total = np.logaddexp.reduce([log_probs for log_probs, _ in drawn])
        mean = np.where(np.diff(strings.start) > 0, total - np.log(len(drawn)), 0)
        votes = [new_votes(self.decode, strings, cuts) for _, cuts in drawn]
        return mean, winning_cuts(votes, SLOTS, self.threshold)

    def _best_trees(
        self, corpus: Corpus, strings: Sentences, pool: Executor
    ) -> Iterable[Brackets | None]:
        sampler = self._sampler(self.chains[0], strings)
        trees = TreeMaker(self.compiled.grammar).from_lists(corpus.lines, sampler.best_nodes)
        return pool.submit(lambda: [tree or None for tree in trees]).result()

    def _entries(self) -> Iterator[LexiconEntry]:
        chain = self.chains[0]
        uses = chain.table_customers.tolist()
        frequency: Counter[tuple[int, bytes]] = Counter()
        tables: Counter[tuple[int, bytes]] = Counter()
        for table, (start, end) in enumerate(pairwise(chain.yield_start.tolist())):
            # A label is one customer below however often it is used. Upper tables come first.
            label = chain.label_items[chain.label_start[table] : chain.label_start[table + 1], 0]
            for lower in (~label[label < 0]).tolist():
                uses[lower] += uses[table] - 1
            key = int(chain.table_adaptor[table]), chain.yield_tokens[start:end].tobytes()
            frequency[key] += uses[table]
            tables[key] += 1
        for key, total in frequency.items():
            tokens = (self.compiled.terminals[x] for x in np.frombuffer(key[1], np.int32).tolist())
            yield LexiconEntry(self.compiled.adaptors[key[0]], tuple(tokens), total, tables[key])


class TopicModel(FoldsIn, SampledModel):
    def _word_probabilities(self) -> NDArray[np.float64]:
        chain, compiled = self.chains[0], self.compiled
        base = word_weights(compiled.grammar, compiled.terminals, self.rule_weights())
        topic = chain.table_adaptor
        cached = np.zeros((len(compiled.adaptors), len(base)))
        np.add.at(
            cached, (topic, chain.yield_tokens), chain.table_customers - chain.discount[topic]
        )
        opening = chain.concentration + chain.discount * np.bincount(topic, minlength=len(cached))
        weights = cached + np.outer(opening, base / base[:-1].sum())
        return np.asarray(weights / weights[:, :-1].sum(1, keepdims=True))


def restore(compiled: CompiledGrammar, options: InputOptions, stored: Archive) -> SampledModel:
    from stsg.adaptor.morphology.model import MorphologyModel  # it builds on this module

    facts, arrays, version = stored
    if version == 1:
        facts.update(threshold=0.5, is_morphology=False)
    chains = [Snapshot.from_named_arrays(arrays, number) for number in range(facts["chains"])]
    kind = TopicModel if facts["is_topic_model"] else SampledModel
    model = (MorphologyModel if facts["is_morphology"] else kind)(
        compiled, options, chains, facts["learns_rules"], facts["decode"], facts["threshold"]
    )
    if isinstance(model, MorphologyModel):
        model.recall(arrays)
    return model
