"""What a long analysis tells of itself while it runs."""

from threading import Event

from generate import analysis_of, graded_data
from samescale.data.files.labelled import from_frame
from samescale.pipeline import analyse
from samescale.progress import watched


def test_early_results_name_every_method_to_come_and_a_search_counts_its_steps(rng):
    frame = graded_data(rng, [300] * 5, 6, shifts=[1.0, *[0] * 5])
    analysis, interims, stages = analysis_of(frame), [], []
    with watched(stages.append, Event()):
        results = analyse(analysis, from_frame(frame, analysis.data), so_far=interims.append)

    assert [own.running for own in interims] == [("CFA", "Alignment"), ("Alignment",)]
    assert [list(own.results().methods) for own in interims] == [["irt"], ["cfa", "irt"]]
    assert list(results.methods) == ["cfa", "irt", "alignment"]
    steps = [stage for stage in stages if stage.startswith("IRT: searching")]
    assert len(steps) == len(set(steps)) > 1
