"""The results as JSON."""

from pydantic_core import to_json

from samescale.results import Results


def render(results: Results) -> bytes:
    return to_json(results.to_dict(), inf_nan_mode="null")
