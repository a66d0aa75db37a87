"""The one harness: training, scoring and comparing, with the names that its users need."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "comparison": ["compare"],
        "entrants": ["Entrant"],
        "events": ["EventScores"],
        "harness": ["evaluate", "train"],
        "lower_layers": [
            "Alarm",
            "Detector",
            "Diagnoser",
            "Finding",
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
        "reports.dive_report": ["DiveReport"],
        "rollouts": ["score_policy"],
    },
)
