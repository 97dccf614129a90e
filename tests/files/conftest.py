import numpy as np
import pytest

import samescale
from generate import analysis_of, graded_data


@pytest.fixture
def clean():
    """Simulated ratings from 1 to 5 with a few gaps."""
    frame = graded_data(np.random.default_rng(3), [70, 60], 4, gaps=0.02)
    return frame.astype(dict.fromkeys(frame.columns[1:], "Int64"))


@pytest.fixture
def read(clean):
    def read(path, items=None, **data):
        analysis = analysis_of(
            clean, data={"file": path, **data}, cfa={"estimator": "ML", "missing": "listwise", "search": False}
        )
        return samescale.run(analysis.with_model(factors={"f": items}) if items else analysis)

    return read


@pytest.fixture
def same(clean, read):
    """Asserts that a file gives exactly the clean answers, times `scale`."""

    def same(path, items=None, scale=1.0, **data):
        before = path.read_bytes()
        results = read(path, items, **data)
        assert results.sample.groups == ("g1", "g2")
        expected = clean.iloc[:, 1:].to_numpy(float, na_value=np.nan) * scale
        np.testing.assert_allclose(np.vstack(results.sample.responses), expected)
        assert path.read_bytes() == before
        return results

    return same
