"""What clients send, beside evaluation's request."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gridfork.branching_env.core.request import SOME_MOVES, Name
from gridfork.branching_env.core.validation import Integer, Record
from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.moves import Timeslot
from gridfork.branching_env.powertac.scenario import MAX_BROKERS, MAX_TIMESLOTS, Broker, Scenario


class _Restricted(Record):
    @model_validator(mode="before")
    @classmethod
    def _refuse_operators_keys(cls, fields: object) -> object:
        withheld = (Scenario.model_fields.keys() | Broker.model_fields.keys()) - cls.model_fields.keys()
        for key in sorted(withheld & fields.keys()) if isinstance(fields, dict) else ():
            raise ValueError(
                f"{key}: cannot be set by a request. The service's operator registers brokers and scenarios by name, "
                "and /v1/registry lists them"
            )
        return fields


class Player(_Restricted):
    """Exactly one of these."""

    policy: Name | None = Field(None, description='A seat: a built-in or registered policy, or "manual" for moves only')
    builtin: Literal["reference"] | None = Field(None, description="Gridfork's own Java broker")
    registered: Name | None = Field(None, description="A broker that the operator registered")

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(each is not None for each in (self.policy, self.builtin, self.registered)) != 1:
            raise ValueError("needs exactly one of policy, builtin and registered")
        return self


class Start(_Restricted):
    """Either `seed` and `brokers`, or a registered `scenario`, whose seed, length and randomness can be replaced."""

    scenario: Name | None = None
    brokers: Annotated[dict[Name, Player], Field(min_length=1, max_length=MAX_BROKERS)] | None = None
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] | None = None
    timeslots: Annotated[Integer, Field(ge=2, le=MAX_TIMESLOTS)] | None = Field(None, description="The game's length")
    randomness: Literal["keyed", "stock"] | None = None
    to: Timeslot | None = Field(None, description="Plays to this timeslot. By default the game stands at 360")

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.scenario is None) == (self.brokers is None):
            raise ValueError("request: needs either brokers, or the name of a registered scenario")
        return self


class Advance(Record):
    start: Timeslot = Field(alias="from", description="Where the client believes that the game stands")
    to: Timeslot | None = Field(None, description="By default, the next timeslot")
    moves: dict[Name, Annotated[tuple[Move, ...], SOME_MOVES]] = Field(default_factory=dict, description="By broker")


class Branch(Record):
    timeslot: Timeslot | None = Field(None, description="By default, where the game stands")
