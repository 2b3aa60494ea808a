"""scikit-learn estimators on the prebuilt topologies."""
