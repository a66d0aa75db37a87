"""MC-FCNN, RF-MICE, the papers' baselines, and our own diagnosers and imputer."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "auto": ["Auto"],
        "bp": ["BP"],
        "fused": ["CNN", "FCN", "ResNet"],
        "imputers": ["AutoregressiveImputer", "KNNImputer", "LinearImputer", "MeanImputer"],
        "mc_fcnn": ["MCFCNN"],
        "rf_mice": ["RFMICE"],
        "shortcuts": ["FirstRow", "Majority"],
        "sklearn_rows": ["SklearnRows"],
        "svm": ["SVM"],
    },
)
