"""SameScale: does a questionnaire or test measure the same thing in different groups?"""

# The lazy ones are loaded on first use, so that the window can appear before the numerical libraries do.
from samescale.messages import InputError
lazy from samescale.analysis import Analysis
lazy from samescale.api import compare, export, run, run_all
lazy from samescale.results import Results

__version__ = "0.1.0"
__all__ = ["Analysis", "InputError", "Results", "compare", "export", "run", "run_all"]
