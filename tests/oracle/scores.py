"""Scores of one fold, from whole arrays of predictions."""

import numpy as np


def classification_scores(truth, shares, wins, placings):
    """All but `truth` are (queries, classes); a win or a place may be split by a tie."""
    queries = np.arange(len(truth))
    confusion = np.eye(wins.shape[1])[truth].T @ wins
    present = np.unique(truth)
    hits, actual, claimed = (
        counts[present] for counts in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    return {
        "accuracy": hits.sum() / len(truth),
        "balanced_accuracy": np.mean(hits / actual),
        "f1_macro": np.mean(2 * hits / (actual + claimed)),
        "top5": placings[queries, truth].mean(),
        "log_loss": -np.log(np.maximum(shares[queries, truth], 1e-15)).mean(),
        "confusion": confusion,
    }


def regression_scores(truth, predicted):
    errors = (predicted - truth).reshape(len(truth), -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        unexplained = (errors**2).mean(axis=0) / truth.var(axis=0)
    return {
        "rmse": np.sqrt((errors**2).mean(axis=0)).mean(),
        "mae": np.abs(errors).mean(),
        "r2": 1 - unexplained.mean(),
    }
