"""The built-in policy that forecasts."""

from gridfork.agents.forecasting.forecaster import load
from gridfork.agents.thesis import Thesis


class Forecasting(Thesis):
    """The thesis's tariff and trading, on the forecasts of the shipped model."""

    reads_messages = False

    def __init__(self) -> None:
        super().__init__(forecaster=load())
