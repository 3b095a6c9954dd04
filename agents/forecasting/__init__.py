"""Forecasts of each customer's use in the next 24 timeslots."""

from gridfork.agents.forecasting.forecaster import Forecaster, Learned, Yesterday, load

__all__ = ["Forecaster", "Learned", "Yesterday", "load"]
