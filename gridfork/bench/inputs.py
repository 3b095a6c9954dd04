"""Made-up files of any size, of the kinds that users bring. Random numbers make them compress as real ones do."""

import gzip
import json
import random
from typing import Any

import numpy as np

from gridfork.spy_broker.messages import FIRST_TIMESLOT, OPEN_TIMESLOTS

START = np.datetime64("2001-01-01")

_CUSTOMERS = range(100, 200)


def request(actions: int = 1, moves: int = 1, **more: Any) -> bytes:
    buys = [{"type": "buy", "delivery": 490, "mwh": 1 + number} for number in range(moves)]
    fields = {"broker": "me", "actions": dict.fromkeys(map(str, range(actions)), buys), **more}
    return json.dumps(fields, separators=(",", ":")).encode()


def weather_table(hours: int) -> bytes:
    draw = random.Random(0).random
    rows = (f"{time},{20 * draw():.1f},{9 * draw():.1f},{draw():.2f}" for time in _hours(hours + OPEN_TIMESLOTS))
    return "\n".join(["time,temperature,wind_speed,cloud_cover", *rows]).encode()


def weather_xml(hours: int) -> bytes:
    draw, rows = random.Random(0).random, []
    for time in _hours(hours):
        for lead in range(OPEN_TIMESLOTS + 1):
            start = f'weatherForecast id="{lead}" origin="{time}"' if lead else f'weatherReport date="{time}"'
            rows.append(f'<{start} temp="{20 * draw():.1f}" windspeed="{9 * draw():.1f}" winddir="0" cloudcover="1"/>')
    return "\n".join(["<data>", *rows, "</data>"]).encode()


def prices(days: int, stocks: int = 1) -> bytes:
    """A column of closes for each stock."""
    draw = random.Random(0).random
    rows = (",".join([str(day), *(f"{99 + draw():.2f}" for _ in range(stocks))]) for day in START + np.arange(days))
    return "\n".join([",".join(["Date", *(f"S{number}" for number in range(stocks))]), *rows]).encode()


def state_log(timeslots: int) -> bytes:
    """Compressed. One broker serves 100 customers."""
    draw, cash = random.Random(0).random, 0.0
    lines = ["Competition::0::new::bench", "Competition::0::withPomId::1.9.0"]
    lines += ["Competition::0::withBootstrapTimeslotCount::336"]
    for each in _CUSTOMERS:
        lines += [f"CustomerInfo::{each}::new::homes{each}::10", f"Competition::0::addCustomer::{each}"]
    lines += ["Broker::1::new::default broker", "Broker::2::new::me", "Competition::0::addBroker::me"]
    for now in range(FIRST_TIMESLOT, FIRST_TIMESLOT + timeslots):
        for each in _CUSTOMERS:
            cash += (charge := draw())
            lines += [f"TariffTransaction::3::new::2::{now}::CONSUME::4::{each}::10::{-9 * charge}::{charge}::false"]
        lines += [f"CashPosition::5::new::2::{cash}::{now}", f"msg.TimeslotComplete::null::new::{now}"]
    text = "".join(f"1:org.powertac.common.{line}\n" for line in [*lines, "msg.SimEnd::null::new"])
    return gzip.compress(text.encode(), 1)


def _hours(count: int) -> list[str]:
    return [f"{time}:00".replace("T", " ") for time in START + np.arange(count).astype("m8[h]")]
