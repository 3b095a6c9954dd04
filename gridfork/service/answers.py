"""What clients get, beside evaluation's result."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, Self, get_args

from google.protobuf.json_format import MessageToDict
from pydantic import BaseModel, Field

from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.result import Result
from gridfork.branching_env.powertac.moves import Power
from gridfork.branching_env.powertac.observation import Observation, Offer, Weather
from gridfork.branching_env.store.catalog import GameInfo
from gridfork.service.failures import Problem

Kind = Literal["evaluation", "start", "advance"]
State = Literal["queued", "running", "done", "failed", "cancelled"]


class GameList(BaseModel):
    games: list[GameInfo]


class Deleted(BaseModel):
    game: str
    deleted: bool


class Standing(BaseModel):
    """Where a game stands."""

    game: str
    timeslot: int
    last_timeslot: int
    engine: str
    digest: str
    cash: dict[str, float]


class Advanced(Standing):
    refused: dict[str, list[Refusal]] = Field(
        description="By broker, those of this request's moves that were not carried out in full"
    )


class Population(BaseModel):
    power: str
    population: int
    history_kwh: tuple[float, ...] | None = Field(description="Its use before play, with `history=true`")


class Trade(BaseModel):
    mwh: float
    price: float


class Knowledge(BaseModel):
    """What a broker knows after a timeslot. Use is positive, and production negative."""

    broker: str
    timeslot: int
    hour: int
    weekday: int = Field(description="From 1 for Monday")
    cash: float
    deliveries: list[int] = Field(description="The timeslots that can be traded now")
    positions: Mapping[int, float] = Field(description="MWh held, by delivery")
    demand: Mapping[int, float] = Field(description="MWh that its customers should use, by delivery")
    prices: Mapping[int, float] = Field(description="The mean price per MWh so far, by delivery")
    past_prices: tuple[float, ...] = Field(description="Of the last 168 deliveries")
    clearings: Mapping[int, Trade] = Field(description="This timeslot's auctions that traded, by delivery")
    fills: Mapping[int, Trade] = Field(description="Its own part in those. A sale has negative MWh")
    usage_kwh: Mapping[str, float]
    imbalance_kwh: float
    imbalance_cost: float
    subscribers: Mapping[str, int]
    tariffs: tuple[Offer, ...]
    weather: Weather | None
    forecast: tuple[Weather, ...]
    customers: Mapping[str, Population]
    messages: list[dict[str, Any]] | None = Field(description="Its mail of this timeslot, with `messages=true`")
    refused: tuple[Refusal, ...]
    rivals: Mapping[str, Knowledge] = Field(description="After a `reveal` move, what the others know")

    @classmethod
    def of(cls, seen: Observation, *, history: bool, messages: bool) -> Self:
        fields = {name: getattr(seen, name) for name in cls.model_fields}
        for name in ("clearings", "fills"):
            fields[name] = {delivery: trade._asdict() for delivery, trade in fields[name].items()}
        fields["customers"] = {
            name: {"power": each.power, "population": each.population}
            | {"history_kwh": each.history_kwh if history else None}
            for name, each in seen.customers.items()
        }
        fields["messages"] = (
            [MessageToDict(each, preserving_proto_field_name=True) for each in seen.messages] if messages else None
        )
        fields["rivals"] = {
            name: cls.of(each, history=history, messages=messages) for name, each in seen.rivals.items()
        }
        return cls(**fields)


class Registered(BaseModel):
    """The names that a request may use."""

    policies: list[str] = Field(description="For a seat or a `handover` move")
    brokers: list[str]
    scenarios: list[str]
    powers: tuple[str, ...] = Field(get_args(Power), description="For a tariff")


class Stage(BaseModel):
    stage: str
    done: int
    total: int


class JobSummary(BaseModel):
    job: str
    kind: Kind
    game: str | None = Field(description="Null until a new game has started")
    title: str
    created: datetime
    state: State
    progress: Stage | None
    error: Problem | None
    link: str | None = Field(description="Shows it on the web page")


class Job(JobSummary):
    request: dict[str, Any]
    result: Result | Advanced | Standing | None = Field(description="What waiting for the request would have given")


class JobList(BaseModel):
    jobs: list[JobSummary]


class Charts(BaseModel):
    """A game over time, as plotly figures."""

    colours: dict[str, str] = Field(description="By broker")
    cash: dict[str, Any]
    price: dict[str, Any]
    share: dict[str, Any]


class Picture(BaseModel):
    """A result for people: the figure of `result.plot()`, and the words of `gridfork evaluate`."""

    figure: dict[str, Any]
    colours: dict[str, str] = Field(description="By action that is drawn")
    question: str
    verdict: str
    columns: dict[str, list[str]]
    numbers: tuple[str, ...] = Field(description="The headers of the columns that hold numbers")
    baseline: str
    warnings: list[str] = Field(description="Moves that were not carried out in full, and the result's notes")
