"""Who competes, and where."""

import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from gridfork.branching_env.core.validation import Integer, Number, Record, parse, quoted
from gridfork.branching_env.powertac.scenario import BrokerName
from gridfork.errors import InputError
from gridfork.spy_broker import properties
from gridfork.spy_broker.bridge import SERVER_QUEUE, Venue, is_url

LOOPBACK = "tcp://127.0.0.1:61616"

# A later key wins, as in broker-core.
_PROPERTIES = {
    "jmsManagementService.jmsBrokerUrl": "url",
    "powerTacBroker.jmsBrokerUrl": "url",
    "powerTacBroker.username": "name",
    "powerTacBroker.password": "password",
    "powerTacBroker.brokerQueueName": "queue",
    "powerTacBroker.serverQueueName": "server_queue",
    "powerTacBroker.tourneyUrl": "scheduler",
    "powerTacBroker.tourneyName": "tournament",
    "powerTacBroker.authToken": "token",
}
_PREFIX = "samplebroker.core."


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_ ]+", name):
        raise ValueError("should have only ASCII letters, digits, _ and spaces: the server ignores any other sender")
    return name


def _url(text: str) -> str:
    if not is_url(url := text if "://" in text else f"tcp://{text}"):
        raise ValueError(f"should be like {LOOPBACK}, not {quoted(text)}")
    return url


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    # urllib's error for a space or a control character would quote the request, token and all.
    if not (parts.scheme in ("http", "https") and parts.hostname and re.fullmatch(r"[!-~]+", text)):
        raise ValueError(f"should be an http or https URL, not {quoted(text)}")
    return text


Text = Annotated[str, Field(min_length=1, max_length=1000)]
Seconds = Annotated[Number, Field(gt=0, le=10**7)]


class Entry(Record):
    name: Annotated[BrokerName, AfterValidator(_name)]
    url: Annotated[Text, AfterValidator(_url)] = LOOPBACK
    password: Text = Field(default="password", repr=False)
    queue: Text | None = None
    server_queue: Text = SERVER_QUEUE
    scheduler: Annotated[Text, AfterValidator(_web_address)] | None = None
    """It names the server and the queues of each game."""
    tournament: Text | None = None
    token: Text | None = Field(default=None, repr=False)
    games: Annotated[Integer, Field(ge=1, le=10**9)] | None = None
    """By default one, or all that the scheduler has."""
    wait_s: Seconds = 180
    """For the server to let the broker in, or the scheduler to answer."""
    timeout_s: Seconds = 120
    """The server's longest silence during play."""
    strict: bool = False
    """Whether a policy's failure is raised, which forfeits the game."""
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] | None = None
    """For `observation.rng`. By default a random one."""

    @model_validator(mode="after")
    def _check_scheduler(self) -> Self:
        if self.scheduler and not (self.tournament and self.token):
            raise ValueError(
                "has a scheduler, and so needs the tournament's name and the broker's token; "
                "`gridfork compete` also takes the token from GRIDFORK_BROKER_TOKEN"
            )
        return self

    @classmethod
    def read(cls, config: str | Path | None, given: dict[str, Any]) -> Self:
        """From a broker.properties file, and the settings that override it. None stands for one that is not given."""
        given = {name: value for name, value in given.items() if value is not None}
        stated = properties.read(Path(config), "config") if config is not None else {}
        fields = {name: value for key, name in _PROPERTIES.items() if (value := stated.get(_PREFIX + key, "").strip())}
        if "url" in given:
            if "scheduler" in given:
                raise InputError("url: the scheduler names each game's server, so give only one of the two")
            fields.pop("scheduler", None)
        if "name" not in fields | given:
            raise InputError(f"name: is required, unless the config file has {_PREFIX}powerTacBroker.username")
        return parse(cls, fields | given, "the entry")

    @property
    def venue(self) -> Venue:
        """Where it plays without a scheduler."""
        return Venue(self.url, self.queue or self.name, self.server_queue)
