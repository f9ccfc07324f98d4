"""Tables become features in two passes: one profiles the columns, the next encodes them.

`delimited`, `workbooks` and `typed` open a `Table`. `fitting` works out a training table's
encoding, and `matching` holds other tables to it. Both use `scanning`, then `encoding`.
"""
