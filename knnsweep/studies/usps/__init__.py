"""Heiberg, Andersen and Siddiqi (UC San Diego, 2011): kNN on the USPS digits."""
