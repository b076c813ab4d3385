"""The steps of one call: the transaction, which unit is next, the checkpoint and phases."""
