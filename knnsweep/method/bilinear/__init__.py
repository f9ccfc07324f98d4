"""Least-squares weights B for the similarity aᵀBb."""
