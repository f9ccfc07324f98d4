"""The functions that users call to run searches."""
