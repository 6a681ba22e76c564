"""The experiments of the two day-ahead papers, and the baselines that exist only for them."""
