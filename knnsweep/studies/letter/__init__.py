"""Béjar (2012): a lecture on kNN, with results on the Letter data."""
