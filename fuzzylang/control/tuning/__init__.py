"""`tune_pid`: the search for the gains and the surface that minimize a closed-loop cost."""
