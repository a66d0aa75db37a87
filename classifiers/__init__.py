"""MC-FCNN, RF-MICE, the papers' baselines, and our own diagnosers, detector and imputer."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "auto": ["Auto", "HealthyAuto"],
        "anomaly.detector": ["RelationDetector"],
        "anomaly.peers": [
            "AutoencoderDetector",
            "IsolationForestDetector",
            "KNNDetector",
            "PCADetector",
        ],
        "networks.bp": ["BP"],
        "networks.fused": ["CNN", "FCN", "ResNet"],
        "imputation.imputers": [
            "AutoregressiveImputer",
            "KNNImputer",
            "LinearImputer",
            "MeanImputer",
        ],
        "networks.mc_fcnn": ["MCFCNN"],
        "imputation.rf_mice": ["RFMICE"],
        "baselines.shortcuts": ["FirstRow", "Majority"],
        "baselines.sklearn_rows": ["SklearnRows"],
        "baselines.svm": ["SVM"],
    },
)
