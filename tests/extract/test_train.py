"""From raw text to translations, with no parser."""

import json
import shutil
import weakref
from dataclasses import replace

import pytest
import sacrebleu

import extract
from corpora import read_lines, write_demo_corpus
from extract import ModelSettings, RawSettings, Settings, TrainSettings, TuningSettings
from extract.train import HELD_OUT
from stsg_cli.commands import run

QUICK = TrainSettings(
    sampling=Settings(sweeps=2),
    model=ModelSettings(
        table=extract.TableOptions(learn=False), tuning=TuningSettings(rounds=1, n_best=10)
    ),
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Cased text, with no space before a mark."""
    folder = tmp_path_factory.mktemp("raw")
    write_demo_corpus(folder / "demo", train=250, held_out=12)
    for name in (f"{part}.{side}" for part in ("train", "dev", "test") for side in ("en", "xx")):
        lines = read_lines(folder / f"demo/{name}.gz")
        text = "".join(f"{line[0].upper()}{line[1:]}\n" for line in lines)
        (folder / name).write_text(text.replace(" .", ".").replace(" ,", ","))
    return folder


def train(corpus, output, settings=QUICK, **options):
    files = corpus / "train.xx", corpus / "train.en"
    return extract.train_model(*files, output, settings, threads=1, **options)


@pytest.fixture(scope="module")
def trained(corpus):
    return train(corpus, corpus / "model")


def test_a_copied_model_translates_raw_text(corpus, trained, tmp_path):
    model = extract.Model.load(shutil.copytree(corpus / "model", tmp_path / "copy"))
    lines = list(model.translate(corpus / "test.xx"))
    assert lines == list(trained.model.translate(corpus / "test.xx"))
    assert sacrebleu.corpus_bleu(lines, [list(read_lines(corpus / "test.en"))]).score > 30
    assert all(line[0].isupper() and " ." not in line for line in lines)


def test_the_held_out_pairs_are_in_neither_the_table_nor_the_language_model(corpus):
    source, target = (list(read_lines(corpus / f"train.{side}"))[:60] for side in ("xx", "en"))
    target = [f"{line} N{chr(97 + n // 26)}{chr(97 + n % 26)}" for n, line in enumerate(target)]
    model, report = extract.train_model(source, target, None, QUICK, threads=1)
    held_out = {target[line - 1].split()[-1].lower() for line in report["skipped"][HELD_OUT]}
    assert len(held_out) == report["sentences"] == 6
    for words in (model.lm.words, model.grammar.target_words):
        known = {word.lower() for word in words}
        assert "naa" in known
        assert not held_out & known


def test_more_text_joins_the_language_model_and_the_run_is_kept(corpus, trained, tmp_path):
    folder, stages = shutil.copytree(corpus / "model", tmp_path / "copy"), []
    model, _ = train(
        corpus,
        folder,
        lm_text=[["A zebra sleeps."]],
        resume=True,
        progress=lambda stage, *_: stages.append(stage),
    )
    assert "zebra" in model.lm.words
    assert "zebra" not in trained.model.lm.words
    assert not {"Aligning words", "Sampling"} & set(stages)


@pytest.mark.parametrize("stage", ["Aligning words", "Sampling", "Counting rules", "Tuning"])
def test_the_same_call_goes_on_after_a_stop_at_any_stage(corpus, trained, tmp_path, stage):
    first, second = [], []

    def stop(name, done, *_):
        first.append(name)
        if name == stage and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path, progress=stop)
    _, report = train(corpus, tmp_path, progress=lambda name, *_: second.append(name))
    assert report["weights"] == trained.report["weights"]
    slow = ["Aligning words", "Sampling", "Counting rules", "Tuning"]
    assert not set(slow[: slow.index(stage)]) & set(second)
    assert not (tmp_path / "stages").exists()


def test_the_run_exports_and_its_recipe_goes_along(corpus, trained, tmp_path):
    options = extract.TableOptions("cdec", learn=False, filter=corpus / "test.xx")
    report = extract.export_grammar(corpus / "model", tmp_path, options)
    assert 0 < report["rules_written"] < report["rule_types"]
    sentence = next(read_lines(corpus / "test.en"))
    tokens = list(extract.prepare_lm_text(tmp_path, [sentence]))
    assert tokens != [sentence]
    assert list(extract.unescape_output(tmp_path, tokens)) == [sentence]
    with pytest.raises(extract.StsgError, match="leave out --tree-side"):
        extract.build_table(
            extract.Run.load(corpus / "model"), extract.TableOptions(tree_side="source")
        )


def test_links_have_the_sources_index_first_and_extra_sets_are_pooled(corpus):
    demo, raw = corpus / "demo", RawSettings(tokenized=True)
    texts, links = (demo / "train.xx.gz", demo / "train.en.gz"), demo / "train.align.gz"
    options = {"raw": raw, "alignments": links, "settings": Settings(method="ghkm")}
    found = extract.extract_from_text(*texts, **options).first_view().bitext.links
    given = [tuple(map(int, link.split("-"))) for link in next(read_lines(links)).split()]
    assert list(zip(found.string, found.tree, strict=True))[: len(given)] == given

    parsed = demo / "train.tree.gz", texts[0], links
    diagonal = ["0-0"] * 249 + [""]
    one, pooled = (
        extract.extract_grammar(*parsed, extra_alignments=extra, settings=Settings(sweeps=1))
        for extra in ([], [links, diagonal])
    )
    assert (pooled.report["views"], pooled.report["pairs_used"]) == (3, 250)
    assert (pooled.first_view().samples[0] == one.samples[0]).all()
    minimal = extract.TableOptions("jsonl", compose=1)
    tables = [extract.build_table(each, minimal) for each in (one, pooled)]
    assert len(tables[1]) > len(tables[0])
    for table in tables:
        roots = [rule.count for rule in table if rule.tree[0] == "TOP"]
        assert sum(roots) == pytest.approx(250)


def test_a_comparison_scores_what_its_model_writes(corpus, tmp_path):
    languages = ["--source-lang", "xx", "--target-lang", "en"]
    quick = ["--systems", "default:sweeps=2:learn=no", "--rounds", "1", "--threads", "1", "-q"]
    assert run(["compare", "--corpus", str(corpus), *languages, *quick, "-o", str(tmp_path)]) == 0
    report = json.loads((tmp_path / "report.json").read_text())
    (system,) = report["systems"]
    lines = list(read_lines(tmp_path / system["hypotheses"]))
    assert lines == list(
        extract.Model.load(tmp_path / system["model"]).translate(corpus / "test.xx")
    )
    metric = sacrebleu.BLEU()
    bleu = metric.corpus_score(lines, [list(read_lines(corpus / "test.en"))])
    assert system["bleu"] == pytest.approx(bleu.score)
    assert set(str(metric.get_signature()).split("|")) < set(report["signature"].split("|"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune_source": ["a"]}, "both --tune-source and --tune-target"),
        ({"tune_source": ["a", "b"], "tune_target": ["a"]}, "tuning set is out of step"),
        ({"alignments": ["0-0"] * 250}, "needs --tokenized"),
        ({"lm_text": ["absent.txt"]}, "absent.txt"),
        ({"settings": replace(QUICK, raw=RawSettings(parser="spacy:absent"))}, "absent|extra"),
    ],
)
def test_mistakes_are_refused_before_any_work(corpus, tmp_path, options, message):
    with pytest.raises(extract.StsgError, match=message):
        train(corpus, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"tune_source": "dev.en", "tune_target": "dev.xx"}, "translates into"),
        ({"tune_source": "dev.xx", "tune_target": "dev.xx"}, "reference is in the language"),
        ({"lm_text": "dev.xx"}, "--lm-text is in the source language"),
    ],
)
def test_text_in_the_wrong_language_is_refused_before_sampling(corpus, names, message):
    options = {name: corpus / file for name, file in names.items()}
    stages, lm_text = [], [options.pop("lm_text", corpus / "dev.en")]
    with pytest.raises(extract.StsgError, match=message) as refusal:
        train(corpus, None, lm_text=lm_text, progress=lambda x, *_: stages.append(x), **options)
    assert "Sampling" not in stages
    assert "--tree-side" not in str(refusal.value)


def test_the_lines_are_freed_before_sampling(corpus, monkeypatch):
    read, given = extract.train.RawText, []

    def watched(pairs, *others):
        given.append(weakref.ref(pairs))
        return read(pairs, *others)

    def stop(stage, *_):
        if stage == "Sampling":
            assert given[0]() is None
            raise KeyboardInterrupt

    monkeypatch.setattr(extract.train, "RawText", watched)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, None, progress=stop)


def test_your_own_tokens_keep_their_names_for_brackets():
    source, target = (
        ["a ( b )", "b ( a )", "a b"] * 4,
        ["A -LRB- B -RRB-", "B -LRB- A -RRB-", "A B"],
    )
    links = ["0-0 1-1 2-2 3-3", "0-0 1-1 2-2 3-3", "0-0 1-1"] * 4
    settings = replace(QUICK, raw=RawSettings(tokenized=True))
    given = {"tune_source": source[:3], "tune_target": target, "alignments": links}
    model, report = extract.train_model(source, target * 4, None, settings, threads=1, **given)
    assert report["bleu"] == pytest.approx(100)
    assert list(model.translate(source[:3])) == target


def test_a_line_is_translated_whatever_it_looks_like(trained):
    assert list(trained.model.translate(["1 2 3 4 5 6 7 8 9 ."])) == ["1 2 3 4 5 6 7 8 9 ."]


def test_only_a_command_is_told_its_language():
    with pytest.raises(extract.StsgError, match="--parser-lang is only"):
        RawSettings(parser_lang="en")


def test_the_stages_of_options_that_were_given_up_are_removed(corpus, tmp_path):
    def stop(stage, *_):
        if stage == "Counting rules":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path, progress=stop)
    assert list(tmp_path.glob("stages/lm-*"))
    train(corpus, tmp_path, replace(QUICK, model=replace(QUICK.model, lm_order=2)))
    assert not list(tmp_path.rglob("stages"))
