"""The write-up never claims more than the results support."""

from generate import factor_data, graded_data
from helpers import outcomes, run
from samescale.report.contents import build
from samescale.report.document import Paragraph, Table


def write_up(results):
    return " ".join(
        block.text for block in build(results).section("method").blocks if isinstance(block, Paragraph)
    )


def test_invariant(rng):
    results = run(graded_data(rng, [500, 500], 6))
    text = write_up(results)
    assert (results.summary.tone, results.summary.headline) == (
        "good",
        "The groups can be compared: no biased item was found.",
    )
    assert text.count("no item was found to be biased") == 2
    assert f"χ²(18) = {results.cfa.models[0].chi2_scaled:.2f}" in text
    assert "partial invariance" not in text


def test_partial(examples):
    results = examples["mood"]
    text = write_up(results)
    assert (
        "consistent with partial invariance, with distressed (loading and intercept; bias = 0.42 points" in text
    )
    assert "The search is exploratory" in text
    assert "ignoring the bias would give" in results.summary.difference[0]
    assert "Samejima, F. (1969)" in text and "Wu, H." not in text


def test_the_method_follows_what_was_fitted(rng):
    options = {"search": False, "missing": "listwise", "free": [{"kind": "intercept", "item": "q1"}]}
    text = write_up(run(graded_data(rng, [400, 400], 5, 4, gaps=0.02), cfa=options))
    assert (
        "WLSMV" in text
        and "The analyst released q1 (intercept)" in text
        and "Incomplete rows were left out" in text
    )
    assert "exploratory" not in text and "graded response" not in text


def test_no_stable_anchors(rng):
    text = write_up(run(graded_data(rng, [3000, 3000], 5, shifts=[-0.9, -0.45, 0, 0.45, 0.9])))
    assert text.count("no stable set of anchor items was found") == 2
    assert "The latent mean of" not in text and "partial invariance" not in text


def test_poor_configural_fit(rng):
    results = run(factor_data(rng, [400, 400], 8, 2))
    assert "only with caution" in results.summary.headline
    assert "fitted poorly" in write_up(results) and "qualifies all further results" in write_up(results)


def test_inadmissible(rng):
    frame = factor_data(rng, [300, 300], 3)
    results = run(frame.assign(q1=frame.q2 + frame.q3 + rng.normal(0, 0.2, 600)))
    text = write_up(results)
    assert outcomes(results) == ["broken"]
    assert results.summary.headline.startswith("No verdict")
    assert "no admissible solution" in text and "residual variance of q1 is negative" in text
    assert "did not significantly worsen" not in text and "The latent mean of" not in text


def test_mixed_verdicts_come_as_a_table(rng):
    frame = factor_data(rng, [3000, 3000], 12, 3, shifts=[0, 0, 0, 0, 0.6, 0, 0, 0, -0.9, -0.3, 0.3, 0.9])
    results = run(frame, 3)
    assert results.summary.headline == "The groups cannot be compared on f3 as the model stands."
    rows = next(block.rows for block in build(results).section("summary").blocks if isinstance(block, Table))
    assert rows == [["f1", "Yes"], ["f2", "Yes, allowing for bias in q5"], ["f3", "No: too many items differ"]]


def test_a_disagreement_is_explained(rng):
    free = [{"kind": "intercept", "item": "q2"}]
    results = run(graded_data(rng, [500, 500], 6), cfa={"free": free}, irt={})
    assert [row.explanation[:25] for row in results.comparison if not row.agree] == [
        "Only CFA singles out q2. "
    ]
