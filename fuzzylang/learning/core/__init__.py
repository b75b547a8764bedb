"""Parameters, derivatives, data sets and the optimizer, which all learning methods share."""
