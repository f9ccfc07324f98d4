"""scikit-learn estimators whose parameters are the axes."""
