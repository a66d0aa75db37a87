"""The one harness: training, scoring and comparing, with the names that its users need."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "comparison": ["Entrant", "compare"],
        "harness": ["evaluate", "train"],
        "lower_layers": [
            "Alarm",
            "Diagnoser",
            "Monitor",
            "RowDiagnoser",
            "Run",
            "Tracker",
            "Verdict",
            "make_model",
            "model_names",
        ],
        "metrics": ["Scores"],
        "quizzing": ["score_agent"],
        "reports.dive_figure": ["plot_dives"],
        "rollouts": ["score_policy"],
    },
)
