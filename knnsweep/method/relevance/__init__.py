"""How much each feature says about the target. Every measure is free of the feature's units."""
