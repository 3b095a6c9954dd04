"""The thesis's broker with look-ahead. From the checkout: gridfork compare thesis examples.look_ahead:Trading"""

from gridfork import LookAhead, Thesis


class Trading(LookAhead):
    def __init__(self) -> None:
        super().__init__(Thesis(), "wholesale", every=24, horizon=36, trials=1)


class Tariffs(LookAhead):
    def __init__(self) -> None:
        super().__init__(Thesis(), "tariff", every=24, horizon=48, trials=1)
