import gzip
import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkv.errors import SpkvError
from spkv.io.files import text
from spkv.io.lists import by_id as lists
from spkv.io.lists import trials as trial_lists
from spkv.io.lists.cells import split_cells
from spkv.io.lists.plain_cells import plain_columns
from spkv.io.lists.spellings import respelled

KEY = [
    ("zoë", "u1", "target"),
    ("al", "u1", "nontarget"),
    ("al", "a/u2.wav", "target"),
    ("bo", "u3", "nontarget"),
]
ANSWERS = {(model, test): label == "target" for model, test, label in KEY}
READERS = {
    "trials": trial_lists.read_trials,
    "key": trial_lists.read_key,
    "text_scores": trial_lists.read_text_scores,
    "mapping": lists.read_mapping,
    "enrolment": lists.read_enrolment,
}


def saved(rows, separator=" ", end="\n", cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


def forms(rows, header):
    """The ways in which people save one table."""
    clean = saved(rows)
    return {
        "clean": clean,
        "tabs": saved(rows, "\t"),
        "aligned": saved(rows, " \t\t ", "  \n"),
        "commas": saved(rows, ","),
        "commas and spaces": saved(rows, ", "),
        "semicolons": saved(rows, ";", ";\r\n"),
        "quoted": saved(rows, ",", cell='"{}"'),
        "quoted words": saved(rows, cell='"{}"'),
        "crlf and bom": "\ufeff" + saved(rows, end="\r\n"),
        "cr": saved(rows, end="\r"),
        "no last newline": clean.rstrip(),
        "blank lines": "\n" + saved(rows, end="\n \n"),
        "blank rows": saved(rows, ",", "\n,,\n"),
        "comments": "# made today, by me\n" + saved(rows, end=" # checked\n"),
        "header": saved([header, *rows]),
        "tab header": saved([[name.title() for name in header], *rows], "\t"),
        "title": "sep=;\nOur list, first try;;\n\n" + saved([header, *rows], ";"),
        "reordered columns": saved([row[::-1] for row in [header, *rows]], ","),
        "unicode text": saved([header, *rows], "\t", "\r\n").encode("utf-16"),
        "windows-1252": saved([header, *rows], ";", "\r\n").encode("cp1252"),
        "reversed": saved(rows[::-1]),
        "decomposed accent": clean.replace("ë", "e\u0308"),
    }


@pytest.fixture
def file(tmp_path):
    def write(contents, name="list"):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tmp_path / name

    return write


def by_trial(trials, values):
    return {(trials.model[row], trials.test[row]): value for row, value in enumerate(values.tolist())}


def answers(path):
    key = trial_lists.read_key(path)
    return by_trial(key.trials, key.is_target)


@pytest.mark.parametrize("form", forms(KEY, ["model", "test", "label"]))
@pytest.mark.parametrize("block", [5, 1 << 17])
def test_every_form_of_a_list_gives_the_clean_result(file, form, block, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    key = file(forms(KEY, ["model", "test", "label"])[form])
    assert answers(key) == ANSWERS
    trials = trial_lists.read_trials(key)
    assert by_trial(trials, np.zeros(4)).keys() == ANSWERS.keys()
    assert trials.model.values.tolist() == ["al", "bo", "zoë"]
    scored = [(model, test, number - 1.5) for number, (model, test, _) in enumerate(KEY)]
    scores = trial_lists.read_text_scores(file(forms(scored, ["enroll_id", "test_id", "LLR"])[form]))
    assert by_trial(*scores) == {row[:2]: row[2] for row in scored}
    speakers = {"u1": "zoë", "u2": "al"}
    utt2spk = file(forms(list(speakers.items()), ["utterance", "speaker"])[form], "utt2spk")
    assert lists.read_mapping(utt2spk) == speakers


@pytest.mark.parametrize(
    ("yes", "no"), [("TARGET", "NonTarget"), ("tgt", "imp"), ("1", "0"), ("TRUE", "false")]
)
def test_spellings_of_the_answer(file, yes, no):
    assert (
        answers(file(saved([(*trial, yes if answer else no) for trial, answer in ANSWERS.items()])))
        == ANSWERS
    )


def test_voxceleb_keys_and_scores_come_first(file):
    assert answers(file(saved([(int(answer), *trial) for trial, answer in ANSWERS.items()]))) == ANSWERS
    assert by_trial(*trial_lists.read_text_scores(file("0.5 1001 1002\n-2 1001 1003\n"))) == {
        ("1001", "1002"): 0.5,
        ("1001", "1003"): -2,
    }


@pytest.mark.parametrize("first", ["spkA uttB nontarget", "speaker test nontarget", "model1 test1 target"])
def test_a_first_row_with_plain_names_is_no_header(file, first):
    assert len(answers(file(f"{first}\nal u1 target\n"))) == 2


def test_named_columns_are_kept_and_unnamed_ones_are_not(file):
    key = trial_lists.read_key(
        file("Test,Model,Label,Model speaker,Condition\nu1,m1,target,al,tel mic\nu2,m1,imp,al,\n")
    )
    assert key.trials.name(1) == "m1 u2"
    assert [key.columns["condition"][row] for row in (0, 1)] == ["tel mic", ""]
    assert key.columns["model_speaker"].values.tolist() == ["al"]
    assert trial_lists.read_key(file("m1 u1 target Y N\nm1 u2 nontarget N N\n")).columns == {}


@pytest.mark.parametrize(
    "layout",
    [
        "{model} {test} {flag} {word}",
        "{model} {test} {word} {flag} {flag}",
        "{model} {test} f {word}",
        "{model} {test} f {bit}",
        "{model} m {test} {word}",
        "{model} {test} {bit} {score}",
        "{model} {test} {score} {word}",
        "{bit} {model} {test} {score}",
        "{score} {model} {test} {word}",
    ],
)
def test_columns_with_no_header_are_told_by_their_values(file, layout):
    rows = [
        {
            "model": model,
            "test": test,
            "word": word,
            "bit": int(word == "target"),
            "flag": "YN"[at // 3],
            "score": at - 1.5,
        }
        for at, (model, test, word) in enumerate(KEY)
    ]
    path = file("".join(layout.format(**row) + "\n" for row in rows))
    assert answers(path) == ANSWERS
    assert by_trial(trial_lists.read_trials(path), np.zeros(4)).keys() == ANSWERS.keys()
    if "score" in layout:
        expected = {(row["model"], row["test"]): row["score"] for row in rows}
        assert by_trial(*trial_lists.read_text_scores(path)) == expected


def test_the_sides_of_a_call_are_two_tests(file, shared_data):
    rows = "1001\tseg\ta\ttarget\n1001\tseg\tB\tnontarget\n"
    for header in "modelid\tsegmentid\tside\ttargettype\n", "":
        assert answers(file(header + rows)) == {("1001", "seg_a"): True, ("1001", "seg_b"): False}
    key = trial_lists.read_key(shared_data / "lists" / "sre06-core-key.tsv.gz")
    assert (len(key.trials), key.is_target.sum(), len(key.trials.test.values)) == (55659, 3618, 3835)


@pytest.mark.parametrize(
    ("ids", "like", "expected"),
    [
        ("id1/x6u/00001.wav id1/y/2.m4a", "id1-x6u-00001 id1-y-2", "id1-x6u-00001 id1-y-2"),
        ("19-7-1", "19/7/19-7-1.flac", "19/7/19-7-1.flac"),
        ("seg_a seg_b", "sre06_seg_b seg:A", "seg:A sre06_seg_b"),
        ("one_a two_a two_b", "one two", "one two_a two_b"),
        ("seg", "seg_a seg_b", "seg"),
        ("seg_a", "seg_b", "seg_a"),
        ("same take_b", "same take", "same take_b"),
    ],
)
def test_ids_are_respelled_only_where_that_is_sure(ids, like, expected):
    assert respelled(np.array(ids.split()), np.array(like.split())).tolist() == expected.split()


def test_decimal_commas(file):
    for contents in "a;b;-1,25\na;c;2\n", "a b −1,25\na c 2\n", 'a,b,"-1,25"\na,c,2\n':
        assert trial_lists.read_text_scores(file(contents))[1].tolist() == [-1.25, 2]


@pytest.mark.parametrize(
    ("reader", "contents", "message"),
    [
        (
            "key",
            "a b target\n\n# note\nc d target\na b nontarget\n",
            "lines 1 and 5: the trial 'a b' is listed twice",
        ),
        ("key", "a b targt\nc d target\ne f target\n", "line 1: 'targt' is neither"),
        ("key", "a b\nc d target\ne f target\n", "line 1: 'a b' has 2 columns"),
        ("key", "a b target\nc d\ne f g target\nh i target\n", "line 2"),
        ("key", "a b\n", "needs a column of answers"),
        ("key", "1 a 0\n0 b 1\n", "could be in column 1 or 3"),
        ("key", "model,test,label\na,,target\n", "line 2: a cell is empty"),
        ("trials", "# nothing\n\n", "the list is empty"),
        ("trials", "model test\n", "the list is empty"),
        ("trials", "a,b c\n", "line 1: 'b c' holds white space"),
        ("trials", f"a b\nc {'d' * 2000}\n", "line 2: .* longer than"),
        ("trials", b"PK\3\4\0\0\x81\x90 a workbook", "not a text file"),
        ("trials", gzip.compress(b"a b\n" * 99, mtime=0)[:-9], "truncated"),
        ("text_scores", "a b 1.5\nc d NaN\n", "line 2: the score 'NaN'"),
        ("text_scores", "a b inf\nc d 1\n", "line 1: the score 'inf'"),
        ("text_scores", "a b 1.5\nc d 1,234\n", "line 2: the score '1,234'"),
        ("text_scores", "a b 1.5 0.53\n", "could be in column 3 or 4"),
        ("text_scores", "a,b,-1,25\n", "could be in column 3 or 4"),
        ("text_scores", "12 1001 2001\n7 1001 2002\n", "could be in column 1 or 3"),
        ("key", "a b Y 1\nc d Y 0\n", "could be in column 3 or 4"),
        ("key", "a b target\nmodel test label\nc d target\n", "line 1: .* above the header on line 2"),
        ("key", "Ann b target\nmodel test label\nc d target\n", "above the header"),
        ("text_scores", "a,b,1.5\nc,d,2\nmodel,test,score\ne,f,3\n", "above the header"),
        ("mapping", "u1 ann\nutterance speaker\nu2 bo\n", "above the header"),
        ("mapping", "Ann f\nspeaker gender\nBo m\n", "above the header"),
        ("enrolment", "m1 a b c\nmodel utterances\nm2 d\n", "above the header"),
        ("mapping", "u1 a\nu2 b\nu1 a\n", "lines 1 and 3: 'u1' is listed twice"),
        ("mapping", "u1 a\nu2 John Smith\n", "line 2"),
        ("enrolment", "m1 a\nm2\n", "line 2: 'm2' has no utterances"),
        ("enrolment", "m1 a a\n", "same utterance twice"),
        ("enrolment", "m1 a\nm1 b\n", "lines 1 and 2"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_fault_is_named_with_its_line(file, reader, contents, message):
    with pytest.raises(SpkvError, match=message) as caught:
        READERS[reader](path := file(contents))
    assert str(caught.value).startswith(str(path))


def test_names_in_a_spreadsheet_may_hold_spaces(file):
    assert lists.read_mapping(file("u1,Ann Lee\n", "utt2spk")) == {"u1": "Ann_Lee"}
    assert lists.read_mapping(file("name;sex\nAnn Lee;f\n", "spk2gender")) == {"Ann_Lee": "f"}


@given(st.lists(st.text("aZéëñßØИλ李", min_size=1), min_size=1, unique=True))
def test_no_encoding_is_mistaken_for_another(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "encoded"
    for encoding in "utf-8", "utf-8-sig", "utf-16", "cp1252":
        path.write_bytes(contents := saved([(name, "x") for name in names]).encode(encoding, "replace"))
        assert "".join(block for _, block in text.text_blocks(path)) == contents.decode(encoding)


def test_enrolment(file):
    for contents in "m1 a b\nm2 c\n", "model,utterances\nm1,a b\nm2,c\n", "m1,a,b\nm2,c,\n":
        assert lists.read_enrolment(file(contents)) == {"m1": ["a", "b"], "m2": ["c"]}
    assert lists.line_of(file("# c\nm1 a b\nm2 c\n"), "c") == 3


def test_gzip_and_pipes(tmp_path):
    text.write_lines(tmp_path / "key.gz", map(" ".join, KEY))
    assert answers(tmp_path / "key.gz") == ANSWERS
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[(tmp_path / "key.gz").read_bytes()])
    writer.start()
    assert answers(pipe) == ANSWERS
    writer.join()
    assert lists.line_of(pipe, "al") is None


PIECES = ["a", "b", "1", "0", "-.5", "target", "model", "test", "label", "score", "é", *' \t\n\n\n\r,;"#\xa0']


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_is_read_or_refused(tmp_path_factory, contents):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_text(contents)
    for reader in READERS:
        try:
            assert READERS[reader](path)
        except SpkvError as error:
            assert str(path) in str(error)  # noqa: PT017


@pytest.mark.parametrize("separator", " \t,;")
def test_lines_that_are_cut_at_once_give_the_cells_of_each_line(separator, rng):
    words = ["a", "zoë", "12345678", "123456789", "x" * 40, "", " ", "\t", "\n", ",", "\xa0", "\x0c", "\x01"]
    odds = np.array([12] * 5 + [1] * 8) / 68
    accepted = 0
    for _ in range(2000):
        block = saved(rng.choice(words, (3, 2, 2), p=odds).astype(object).sum(axis=2), separator)
        if columns := plain_columns(block, separator, 2, [0, 1]):
            rows = [[cell.decode() for cell in row] for row in zip(*columns, strict=True)]
            assert rows == [split_cells(line, separator) for line in block.split("\n")[:-1]]
            accepted += 1
    assert 200 < accepted < 1800


def test_a_long_list_keeps_every_id_apart(file, rng):
    """Ids come again, share long prefixes and grow longer, across many blocks."""
    models = [
        f"{'m' * (1 + row // 9000 * 7)}{number}" for row, number in enumerate(rng.integers(3000, size=60_000))
    ]
    rows = [(model, f"speaker/session/{row}") for row, model in enumerate(models)]
    trials = trial_lists.read_trials(file(saved(rows)))
    assert [tuple(trials.name(row).split()) for row in range(len(trials))] == rows
