"""Tables become features in two passes: one profiles the columns, the next encodes them."""
