"""Counterfactual what-ifs for Power TAC."""
