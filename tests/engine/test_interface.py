"""The analysis file, the command line, refusals, and the manual's examples."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import samescale
from generate import analysis_of, factor_data, graded_data
from helpers import EXAMPLES, run
from samescale import Analysis, InputError, analysis, proposals
from samescale.cli import main
from samescale_resources import MANUAL

text = st.text(min_size=1, max_size=12)


@given(
    st.dictionaries(text, st.lists(text, max_size=4), max_size=3),
    st.none() | st.lists(text | st.floats(allow_nan=False, allow_infinity=False), max_size=3),
    st.sampled_from([None, {}, {"search": False, "free": [{"kind": "loading", "item": "[\nx,\n]"}]}]),
    st.sampled_from([None, {}, {"anchors": ["a"], "fixed_sd": {"b": 0.5}}]),
    text,
)
def test_an_analysis_survives_a_round_trip(factors, missing, cfa, irt, title):
    model = {"factors": factors, "residual_covariances": [[title, "b"]]}
    original = Analysis(
        data={"file": title, "missing_codes": missing}, model=model, cfa=cfa, irt=irt, report={"title": title}
    )
    assert Analysis.from_toml(original.to_toml().encode()) == original


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('[data]\nrefrence = "a"', ['"refrence"', '"reference"']),
        ("[cfaa]", ['"cfa"']),
        ('[cfa]\nestimator = "ml"', ["cfa.estimator", "'ML'"]),
        ('[cfa]\nfree = [{ kind = "intercept" }]', ["cfa.free.item", "missing"]),
        ('[data]\nreverse = "q1"', ["data.reverse", "square brackets"]),
        ("[data", ["TOML", "line 1"]),
        ('[data]\nfile = "nowhere.csv"', ["nowhere.csv", "data.file"]),
        ("", ["data.file"]),
    ],
)
def test_the_command_line_refuses_with_one_message(tmp_path, capsys, content, words):
    (tmp_path / "a.toml").write_text(content + "\n")
    assert main(["run", str(tmp_path / "a.toml")]) == 2
    message = capsys.readouterr().err
    assert message.count("\n") == 1
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("change", "tables", "cause"),
    [
        (lambda f: f.assign(group="g1"), {}, "at least two groups"),
        (lambda f: f.assign(group=range(len(f))), {}, "looks like an ID"),
        (lambda f: f.assign(q2=3), {}, '"q2" is constant'),
        (lambda f: f.assign(q2=f.q1 + f.q3), {}, "q1, q2 and q3 is a copy or a sum"),
        (lambda f: f.assign(q2=[f"remark {n}" for n in f.index]), {}, '"q2" holds text'),
        (lambda f: f, {"model": {"factors": {"f": ["q1", "q22", "q3"]}}}, 'Did you mean "q2"'),
        (lambda f: f, {"model": {"factors": {"f": ["q1", "q2"]}}}, "not identified"),
        (
            lambda f: f,
            {"model": {"factors": {"f": ["q1", "q2", "q3"]}, "residual_covariances": [["q1", "q2"]]}},
            "not identified",
        ),
        (lambda f: f, {"data": {"reference": "g9"}}, 'no group "g9"'),
        (lambda f: f, {"irt": {}}, "whole-number categories"),
        (lambda f: f, {"cfa": {"estimator": "WLSMV"}}, "WLSMV needs some ratings"),
    ],
)
def test_bad_input_names_its_cause(rng, change, tables, cause):
    with pytest.raises(InputError, match=cause):
        run(change(factor_data(rng, [60, 60], 4)), **tables)


def test_json_and_api_agree_and_only_what_is_used_is_imported(tmp_path, examples):
    script = (
        "import sys; from samescale.cli import main; main(sys.argv[1:]);"
        "assert not {'matplotlib', 'PySide6', 'typst', 'docx', 'openpyxl', 'scipy.stats', 'pyreadstat'} & "
        "set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, "run", EXAMPLES / "mood.toml", "--out", tmp_path / "r.json"], check=True
    )
    written = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    assert written == examples["mood"].to_dict()
    assert (written["format"], written["groups"][0]) == (1, {"name": "Sample A", "n": 540})


def test_numpys_tools_load_only_when_used():
    script = (
        "import sys; from samescale.tuning import defer_numpy_tools; defer_numpy_tools(); import scipy.special;"
        "assert not {'pytest', 'numpy.f2py.f2py2e'} & set(sys.modules);"
        "from numpy.testing import assert_allclose; assert_allclose(scipy.special.ndtr(0), 0.5)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_frame_is_not_changed_and_numeric_groups_become_names(rng):
    frame = graded_data(rng, [80, 90], 4).replace({"g1": 1, "g2": 2})
    before = frame.copy()
    results = samescale.run(
        analysis_of(frame, data={"reference": 1, "reverse": ["q1"], "missing_codes": [5]}), frame
    )
    assert results.sample.groups == ("1", "2")
    assert frame.equals(before)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    for file in EXAMPLES.iterdir():
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```(\w+)\n(.*?)```", (MANUAL / "analysis-file.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert {"toml", "python", "console"} == {language for language, _ in blocks}
    for language, code in blocks:
        if language == "toml":
            (tmp_path / "analysis.toml").write_text(code, encoding="utf-8")
            assert samescale.run("analysis.toml").evidence
        elif language == "python":
            exec(code, {})
        else:
            assert main(code.split()[1:]) == 0


def test_the_manual_names_every_key():
    page = (MANUAL / "analysis-file.md").read_text(encoding="utf-8")
    for part in analysis.Data, analysis.Model, analysis.Criteria, analysis.Report, *analysis.METHOD_OPTIONS:
        assert [key for key in part.model_fields if f"`{key}`" not in page] == []


def test_factors_are_proposed_from_name_stems():
    names = [
        "id",
        "anx1",
        "anx2",
        "Anx3r",
        "dep_01",
        "dep_02",
        "dep_10",
        "t1",
        "t2",
        "Mood [calm]",
        "Mood [glad]",
        "Mood [sad]",
    ]
    assert proposals.propose_factors(names) == {"anx": names[1:4], "dep": names[4:7], "Mood": names[9:]}


@pytest.mark.parametrize(
    ("pattern", "stamps", "labels"),
    [
        ("q{j}_{t}", ["pre", "post"], ["pre", "post"]),
        ("{t}Mood_0{j}", ["Pre", "Post", "Del"], ["Pre", "Post", "Del"]),
        ("q{j}_{t}", ["t1", "t2", "t3"], ["t1", "t2", "t3"]),
        ("q{j}{t}", ["", "b"], ["first", "b"]),
    ],
)
def test_occasions_are_matched_from_names(pattern, stamps, labels):
    columns = [[pattern.format(j=j, t=t) for j in (1, 2, 3)] for t in stamps]
    names = ["id", pattern.format(j=4, t=stamps[0]), *(name for own in columns for name in own)]
    assert proposals.match_occasions(columns[0], names) == dict(zip(labels, columns))
