"""Files of other kinds are refused by name, and dialects are read. All are model-written."""

import pytest
from nltk import Tree

from corpora.conll import read_conll
from corpora.convert import to_penn, to_tokens
from corpora.errors import InputError
from corpora.reading import read_bitext, read_sentences, read_trees
from corpora.text import read_lines
from corpora.tokens import read_token_lines
from tests.corpora.sample import CONLL, GIZA, LINKS, STRINGS, TREES, XML, conll

WORDS = ["I drink tea .", "the cat sleeps", "cold water"]
OTHER_KINDS = {
    "Alpino": '<?xml version="1.0"?>\n<alpino_ds version="1.3">\n<node word="a"/>\n</alpino_ds>',
    "TigerXML": '<corpus>\n<s id="s1">\n<graph root="s1_1">\n<terminals>',
    "NEGRA": "%% word\ttag\n#BOS 1\nJa\tITJ\t--\t--\t0\n#EOS 1",
    "CCGbank": "ID=wsj_0001.1 PARSER=GOLD\n(<T NP 0 1> (<L N NN NN tea N>) )",
    "CaboCha": "* 0 -1D 0/0 0.0\n茶\t名詞,一般\nEOS",
    "CoreNLP's text": "Sentence #1 (2 tokens):\nGo .",
    "typed dependencies": "root(ROOT-0, runs-2)\nnsubj(runs-2, it-1)",
    "discbracket": "(S (VP (VB 0=is) (JJ 2=rich)) (NP 1=John))",
    "discbracket,": "(S (VP (VB 0) (JJ 2)) (NP 1))\tis John rich",
    "Sejong": "; 물이 차다\n(S\t(NP_SBJ 물/NNG + 이/JKS)\n\t(VP 차/VA + 다/EF))",
    "historical": "( (IP-MAT (NP-SBJ (PRO it)) (VBD froze))\n  (ID DIARY,3.1))",
    "empty categories": "(IP (NP-SBJ *pro*) (VB go))",
    "head words": "(S[go/VB] (VP[go/VB] (VB[go/VB] go)))",
    "or scores": "(ROOT [12.500] (S [11.000] (VB [3.100] go)))",
    "word/TAG for": "(S (NP the/DT cat/NN) sleeps/VBZ)",
    "SimAlign": "0\t0-0 1-1\n1\t0-0\n2\t0-1",
    "TMX": '<?xml version="1.0"?>\n<tmx version="1.4">',
    "SGML": '<refset setid="x">\n<seg id="1">a b</seg>',
    "an XML": '<?xml version="1.0"?>\n<root>',
    "JSON lines": '{"en": "cold water", "fr": "eau froide"}',
    "JSON lines.": "['cold', 'water']\n['I', 'drink', 'tea']",
    "is JSON": '[\n  {\n    "en": "cold water"\n  }\n]',
    "ARPA": "\\data\\\nngram 1=3",
    "LFS": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1",
    "sentence ids and": "7\tcold water\n8\tthe cat",
    "TSV": "cold water\teau froide\ntea\tthé",
    "by tabs": "cats\tcat s\ndogs\tdog s",
    "CSV": '"cold water","eau froide"\n"tea","thé"',
    "both languages": "a b||| c\nd ||| e\nf |||g",
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_text(text.removesuffix("\n") + "\n", "utf-8")
        return tmp_path / "file"

    return save


def penn(source):
    trees = read_trees(source)
    return [to_penn(trees, at) for at in range(len(trees))]


def words(source):
    sentences = read_sentences(source)
    return [" ".join(to_tokens(sentences, at)) for at in range(len(sentences))]


def as_links(path):
    return read_bitext(TREES.splitlines(), STRINGS.splitlines(), path)


@pytest.mark.parametrize("read", [read_trees, read_sentences, read_token_lines, as_links])
@pytest.mark.parametrize("name", OTHER_KINDS)
def test_another_kind_of_file_is_refused_by_name(saved, name, read):
    with pytest.raises(InputError, match=f"file: expected .*, but this .*{name}"):
        read(saved(OTHER_KINDS[name]))


@pytest.mark.parametrize("text", [TREES, XML, CONLL, LINKS, GIZA])
def test_a_corpus_of_one_language_is_only_text(saved, text):
    with pytest.raises(InputError, match="expected sentences, but this is"):
        read_token_lines(saved(text))


def test_the_dependency_reader_names_other_trees(saved):
    with pytest.raises(InputError, match="but this is bracketed trees"):
        list(read_conll(saved(TREES)))


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\tc\nd\te\nf\tg\th\ti",
        "a b\tc",
        "1 2 3 4 5 6 7 8 9 10\n2 3\n4",
        "1 2 3 4 5 6 7 8 9 .",
        "1 in every five of the 30 men left .",
        "( a ) b\n( c ) d",
        "(a) first\n(b) second",
        "# 1\n% 2",
        "2-1\n3-0\n1-1",
        '{ "a" : 1 }\nb\nc',
        '" yes " , " no "\n" a " , " b "',
        "a ||| b\nc\nd",
        "<s> a </s>\n<s> b </s>",
        "null\nerror",
    ],
)
def test_text_that_only_resembles_them_is_text(saved, text):
    assert words(saved(text)) == [" ".join(line.split()) for line in text.split("\n")]


def test_lists_of_tokens_are_never_judged():
    assert words([["0-0", "1-1"]]) == ["0-0 1-1"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"(TOP(NP(\$Par \()(NN x\=y)(\$Par \))))", "(NP ($Par -LRB-) (NN x=y) ($Par -RRB-))"),
        (r"(TOP(NP(SYM \)(NN a)))", r"(NP (SYM \) (NN a))"),
        (r"(NP (NN 1\/2) (SYM \$))", r"(NP (NN 1\/2) (SYM \$))"),
        ("(PRN (( () (NN a) () )))", "(PRN (-LRB- -LRB-) (NN a) (-RRB- -RRB-))"),
        ("(PRN (( -LRB-) (NN a) () -RRB-))", "(PRN (-LRB- -LRB-) (NN a) (-RRB- -RRB-))"),
        ("( (NP-SUJ (NC##lem=thé|g=m## thé) (PONCT##lem=(## ##)))", "(NP (NC thé) (PONCT ##))"),
        ("<DOC>\n<S ID=1>\n( (NP (NN 茶)) )\n</S>\n</DOC>", "(NP (NN 茶))"),
        (
            'a &amp; <tree span="0-0" label="A"/> <tree span="1-1" label="B"/> '
            '<tree span="1-1" label="C"/> <tree span="0-1" label="D"/> '
            '<tree span="0-1" label="sent"/>',
            "(D (A a) (C (B &)))",
        ),
        ('<tree label="A"> a <tree span="1-1" label="B"> </tree> b </tree>', "(A (XX a) (B b))"),
    ],
)
def test_a_dialect_gives_the_plain_tree(saved, text, expected):
    assert penn(saved(text)) == [f"(TOP {expected})"]


def test_spans_may_be_the_strings(saved):
    assert words(saved('a b <tree span="0-1" label="A"/>')) == ["a b"]


@pytest.mark.parametrize("at", [0, 1, 3])
def test_a_failed_parse_leaves_moses_xml_as_trees(saved, at):
    lines = XML.splitlines()
    path = saved("\n".join([*lines[:at], "R&amp;D failed here", *lines[at:]]))
    assert words(path) == [*WORDS[:at], "R&D failed here", *WORDS[at:]]
    assert penn(path)[at] == "(())"


@pytest.mark.parametrize("text", [TREES, XML, CONLL, "".join(f"{line}\n" for line in WORDS)])
def test_joined_files_lose_their_byte_order_marks(saved, text):
    assert words(saved(f"\ufeff{text}" * 2)) == WORDS * 2


def test_a_mark_that_stands_alone_is_a_token_as_it_was_to_the_aligner(saved):
    assert words(saved("a\n\ufeff b")) == ["a", "\ufeff b"]


def test_one_odd_line_does_not_make_trees_plain_text(saved):
    with pytest.raises(InputError, match="line 4: expected trees"):
        read_sentences(saved(TREES + "odd line"))


A, B, C, NONE = "(TOP (A a))", "(TOP (B b))", "(TOP (C c))", "(())"
ROWS = [conll(f"{tag.lower()}/{tag}/0").partition("\n")[2] for tag in "ABC"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A} {B}\n{C}", ["(TOP (A a) (B b))", C]),
        (f"(()) {A} (())\n(()) (())\n\n{B}{C}", [A, NONE, NONE, "(TOP (B b) (C c))"]),
        ('<tree label="A"> a </tree> <tree label="B"> b </tree>', ["(TOP (A a) (B b))"]),
        (A * 11, [A] * 11),
        (f"{A}\n\n{B}\n(TOP\n (C c))", [A, NONE, B, C]),
        (f"{A}\n\n{B}\n\n(TOP\n (C c))", [A, B, C]),
        (f"{ROWS[0]}\n{ROWS[1]}{ROWS[2]}\n\n", [A, NONE, B, C]),
        (f"{ROWS[0]}# nothing here\n\n{ROWS[1]}", [A, NONE, B]),
        (f"# sent_id = 1\n# text =\n# sent_id = 2\n{ROWS[0]}", [NONE, A]),
        (f"# a header\n\n{ROWS[0]}# newpar\n\n{ROWS[1]}", [A, B]),
        ("\n".join(ROWS), [A, B, C]),
        ("# text =\n\n", [NONE]),
    ],
)
def test_there_is_one_tree_for_each_line_that_was_parsed(saved, text, expected):
    assert penn(saved(text)) == expected
    assert len(words(saved(text))) == len(expected)


def test_whatever_a_reader_returns_is_read_again(saved):
    path = saved(CONLL + "# text = lost\n\n" + conll("not/X/_"))
    assert penn(read_conll(path)) == penn(list(read_conll(path))) == penn(path)
    assert penn(next(read_conll(path))) == penn(path)[:1]
    assert words(read_conll(path)) == [*WORDS, "", "not"]
    assert penn(read_trees(path)) == penn(path)


def test_one_tree_is_not_a_path_or_its_children():
    tree = "(TOP (S (A a) (B b)))"
    for source in (tree, tree.replace(" (", "\n (") + "\n", Tree.fromstring(tree)):
        assert penn(source) == [tree]
    assert words(Tree.fromstring(tree)) == ["a b"]
    with pytest.raises(InputError, match="give sentences in a list"):
        read_sentences("el gato duerme .")


def test_no_option_is_offered_where_there_is_none(tmp_path):
    (tmp_path / "file").write_bytes(b"caf\xe9\n")
    for read, path in ((lambda path: list(read_lines(path)), tmp_path / "file"), (penn, ["a b"])):
        with pytest.raises(InputError) as refusal:
            read(path)
        assert "--" not in refusal.value.cause


def test_a_bare_cr_within_a_line_of_tokens_is_placed(saved):
    with pytest.raises(InputError, match=r"line 3: .*line break"):
        read_token_lines(saved("a\n\nb\rc\nd"))
