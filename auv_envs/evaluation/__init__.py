"""The one harness: the diagnoser contract, scores, comparisons and saved runs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "comparison": ["Entrant", "compare"],
        "dive_figure": ["plot_dives"],
        "diagnoser": ["Diagnoser"],
        "harness": ["evaluate", "train"],
        "metrics": ["Scores"],
        "monitor": ["Monitor"],
        "quizzing": ["score_agent"],
        "registry": ["make_model", "model_names"],
        "rollouts": ["score_policy"],
        "row_diagnoser": ["RowDiagnoser"],
        "runs": ["Run"],
        "tracking": ["Tracker"],
        "verdicts": ["Verdict"],
        "watches": ["Alarm"],
    },
)
