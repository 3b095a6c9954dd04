"""Users' own weather, boot records and server properties."""

import logging
import re

import numpy as np
import pytest
from samples import BOOT, HEADER, START_MS, epw, table, truth, when, xml

import gridfork
from gridfork.branching_env.core.validation import read_json
from gridfork.branching_env.powertac import shipping
from gridfork.branching_env.powertac.stage import RULES, Stage
from gridfork.branching_env.store.record import Record
from gridfork.snapshot import engines
from gridfork.spy_broker import boot, weather_files

SEAT = {"me": {"policy": "simple"}}


def outlooks(data, count=24, seed=1, start_ms=START_MS):
    return weather_files.read(data).recorded(start_ms, range(count), seed).outlooks


def imperial(hour):
    heat, speed, direction, cloud = truth(hour)
    return f"{when(hour):%Y-%m-%dT%H:%M}", heat * 1.8 + 32, 100 * cloud, speed * 3.6, direction


def summer_time(hour):
    shift = hour >= 10
    return f"{when(hour + shift):%Y-%m-%d %H:%M}+0{1 + shift}:00", *truth(hour)


FILES = {
    "csv": table(range(-5, 48)),
    "newest first": table(range(47, -1, -1)),
    "units": table(
        range(48),
        "latitude,longitude\n52.5,13.4\n\n"
        "time,temperature_2m (°F),cloud_cover (%),wind_speed_10m (km/h),wind_direction_10m (°)",
        imperial,
    ),
    "row of units": table(range(48), "time,temp,clouds,wind,winddir\n,deg F,%,km/h,degrees", imperial),
    "units twice": table(range(48), "time,temp (F),clouds [%],wind,winddir\n,-,%,km/h,-", imperial),
    "units in cells": table(
        range(48),
        "time,temp,clouds (%),wind,winddir",
        lambda hour: map("{}{}".format, imperial(hour), ["", " °F", "%", " km/h", "°"], strict=True),
    ),
    "clocks change": table(range(48), row=summer_time),
    "date and hour": table(
        range(48),
        "Date,Hour,Temp,WindSpeed,WindDir,CloudCover",
        lambda hour: (f"{when(hour):%d.%m.%Y}", hour % 24, *truth(hour)),
    ),
    "epw": epw(range(48)),
    "epw from a spreadsheet": b"sep=,\r\n" + re.sub(rb"[^,\r\n]+", rb'"\g<0>"', epw(range(48))),
    "xml": xml(range(-5, 24)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_reports(name):
    assert outlooks(FILES[name])[:, 0] == pytest.approx(np.array([truth(hour) for hour in range(24)]))
    assert weather_files.read(FILES[name]).start_ms == (None if "epw" in name else START_MS)


def test_made_up_forecasts_are_seeded_unbiased_and_worse_the_further_they_look():
    count = 4000
    made = outlooks(table(range(count + 24)), count)
    errors = np.array([made[:-24, lead, :2] - made[lead : count - 24 + lead, 0, :2] for lead in (1, 6, 24)])
    spread = errors.std(axis=1)
    assert (np.diff(spread, axis=0) > 0).all()
    assert spread[-1] == pytest.approx(weather_files.FORECAST_ERROR[:2], rel=0.15)
    assert np.abs(errors.mean(axis=1)).max() < 0.25
    assert made[..., 3].min() >= 0 and made[..., 3].max() <= 1
    assert (outlooks(FILES["csv"]) == made[:24]).all()
    assert (outlooks(FILES["csv"], seed=2)[:, 1:] != made[:24, 1:]).mean() > 0.9


def test_a_short_gap_is_interpolated_and_said_so(caplog):
    with caplog.at_level(logging.INFO, "gridfork"):
        reports = outlooks(table([each for each in range(72) if each not in (35, 36, 37)]), 48)[:, 0]
    assert reports[35:38, [0, 2]].tolist() == [[15.5, 350], [16, 0], [16.5, 10]]
    assert "temperature is interpolated in 3 hours, first at 2023-06-02 11:00" in caplog.text


def test_a_typical_year_wraps_and_lends_february_a_leap_day():
    year = range(-151 * 24, 214 * 24)  # 2023
    reports = outlooks(epw(year), 24 * 62, start_ms=START_MS + 213 * 86_400_000)[:, 0]  # from 31 December
    assert reports[24].tolist() == pytest.approx(truth(year[0]))
    assert (reports[60 * 24 : 61 * 24] == reports[59 * 24 : 60 * 24]).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"seed = 1", "has no header with a column such as 'temperature'"),
        (table(range(40)), "has no temperature for 2023-06-02 16:00. The game needs .* to 2023-06-02 23:00"),
        (table([*range(10), *range(14, 48)]), "has no temperature for 2023-06-01 10:00"),
        (table(range(48), HEADER.replace("wind_speed", "gusts")), "has no column 'wind_speed'"),
        (table(range(48), HEADER.replace("speed", "speed (Bft)")), "the unit of .* should be one of m/s"),
        (FILES["units"].replace(b" (%)", b""), r"line 5: '40.0' .* from 0 to 1; .* as in 'cloud_cover \(%\)'"),
        (FILES["csv"].replace(b"06-01T03", b"06-01T02"), "line 10: '2023-06-01T02:00' under 'time' stands twice"),
        (FILES["epw"].replace(b",10.5,", b",70,"), "line 10: '70' under 'temperature' should be from -50 to 50"),
        (FILES["units in cells"].replace(b"clouds (%)", b"clouds (okta)"), r"the unit of 'clouds \(okta\) \(%\)'"),
        (FILES["units in cells"].replace(b"km/h", b"mph", 1), "line 2: '28.8 mph' under 'wind' should be a number"),
        (epw(range(30)), "has no temperature for 2023-06-02 06:00"),
        (xml(range(20)), "has no report for 2023-06-01 20:00, .* run from 2023-06-01 00:00 to 2023-06-01 19:00"),
        (FILES["xml"].replace(b'temp="10.5"', b'temp="hot"'), "temp in the .* not 'hot'"),
        (FILES["xml"][:-9], "is not Power TAC's weather XML"),
        (b"<html/>", "has no weatherReport"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_weather_is_refused_with_the_cause(data, message):
    with pytest.raises(gridfork.InputError, match=f"^weather: .*{message}"):
        outlooks(data)


def test_a_game_is_played_on_the_dates_and_weather_of_a_table(criu, tmp_path):
    (tmp_path / "june.csv").write_bytes(table(range(400)))
    scenario = {"seed": 1, "brokers": SEAT, "weather": "june.csv", "folder": tmp_path}
    with pytest.raises(gridfork.InputError, match="has no temperature for 2023-06-17 16:00"):
        gridfork.Game.start(gridfork.Scenario(timeslots=48, **scenario))
    with gridfork.Game.start(gridfork.Scenario(timeslots=8, **scenario)) as game:
        (tmp_path / "june.csv").unlink()
        game.run(2)
        with game.snapshot() as snapshot, snapshot.branch(trial=3) as branch:
            branch.run(1)
            seen = branch.observe("me")
    # As a Ray node rebuilds it.
    origin = shipping.recipe_of(snapshot).open(snapshot._stage.record.files, lambda: None)
    with origin.branch(trial=3) as far:
        far.run(1)
    assert far.digest == branch.digest
    assert (seen.weather.temperature, seen.weather.wind_speed) == truth(363)[:2]
    assert (seen.hour, seen.weekday) == (when(363).hour, when(363).isoweekday())
    assert 0 < abs(seen.forecast[-1].temperature - truth(363 + 24)[0]) < 6


@pytest.mark.parametrize(("rules", "hours_late"), [(1, 2), (2, 0)])
def test_a_record_keeps_the_reading_of_times_that_it_was_played_with(rules, hours_late):
    zoned = table(range(400), row=lambda hour: (f"{when(hour):%Y-%m-%d %H:%M} GMT+2", *truth(hour)))
    scenario = {"seed": 1, "timeslots": 8, "brokers": SEAT, "weather": "june.csv"}
    header = {**RULES, "randomness": rules, "scenario": scenario, "last_timeslot": 367, "policies": {}}
    record = Record.create(header, {"weather": zoned, "boot.xml": BOOT.replace(b"1255132800000", b"%d" % START_MS)})
    sky = Stage.open(record.game, "replay", None, {}).weather()
    assert sky.outlooks[0, 0] == pytest.approx(truth(360 - hours_late))


def test_a_properties_file_stands_for_the_server_table(tmp_path):
    lines = ["\ufeff# fees", "a.fee = -5 ", "a.list: 1,\\", "  2", "server.mode = x", "a.fee=-5"]
    (path := tmp_path / "server.properties").write_text("\r\n".join(lines))
    (tmp_path / "s.toml").write_text('seed = 1\nserver = "server.properties"\nbrokers.me.policy = "simple"')
    assert gridfork.Scenario.load(tmp_path / "s.toml").server == {"a.fee": "-5", "a.list": "1,2"}
    path.write_text("a.fee = 1\na.fee = 2")
    with pytest.raises(gridfork.InputError, match=r"^server: .* sets 'a.fee' twice"):
        gridfork.Scenario(seed=1, brokers=SEAT, server=path)
    with pytest.raises(gridfork.InputError, match=r"^server: there is no file"):
        gridfork.Scenario(seed=1, brokers=SEAT, server="absent.properties")


def test_a_brokers_number_with_a_comma_is_refused_unless_it_may_be_a_list_or_is_in_a_record(tmp_path):
    def load(value):
        (tmp_path / "s.toml").write_text(f'seed = 1\n[brokers.them]\nbuiltin = "reference"\nproperties.a.b = {value}')
        return gridfork.Scenario.load(tmp_path / "s.toml")

    for number in ("0,04", "-0,5", "1,000"):
        with pytest.raises(gridfork.InputError, match=f'^brokers."them"..properties: .*"{number}".*"a.b"'):
            gridfork.Game.start(load(f'"{number}"'))
    for text in ("0,5", "1,0", "0.5,0.04", "08,09", "1,02,03"):
        load(f'"{text}"').check_commas()
    scenario = {"seed": 1, "brokers": {"them": {"builtin": "reference", "properties": {"a.b": "0,04"}}}}
    record = Record.create({**RULES, "scenario": scenario}, {})
    assert Stage.open(record.game, "replay", None, {}).scenario.brokers["them"].properties == {"a.b": "0,04"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'bootstrapTimeslotCount="336"', b'bootstrapTimeslotCount="48"', "bootstrapTimeslotCount = 48, and"),
        (b"</config>", b"", "not a whole Power TAC boot record: Opening and ending tag mismatch"),
        (b"market-bootstrap-data", b"other", "lacks the competition or the market's history"),
    ],
)
def test_a_boot_record_that_cannot_be_played_is_refused_before_the_server_starts(criu, tmp_path, old, new, message):
    (tmp_path / "boot.xml").write_bytes(boot.record(engines.choose("criu").engine, {}, None).replace(old, new))
    with pytest.raises(gridfork.InputError, match=f"^boot: .*{message}"):
        gridfork.Game.start(gridfork.Scenario(seed=1, brokers=SEAT, boot=tmp_path / "boot.xml"))


def test_a_start_date_that_the_boot_record_overrides_is_pointed_out(criu, caplog):
    record = boot.record(engines.choose("criu").engine, {}, None)
    boot.check(record, {"common.competition.simulationBaseTime": "2009-10-10"})
    assert not caplog.text
    boot.check(record, {"common.competition.simulationBaseTime": "2023-06-01"})
    assert "has no effect, since the boot record starts on 2009-10-10" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"a": [1,\n]}', "trailing comma before .*, at ','"), ("// mine\n{}", "at '// mine'"), (" ", "it is empty")],
)
def test_a_request_that_is_not_json_shows_the_cause(text, cause):
    with pytest.raises(gridfork.InputError, match=f"{cause}$"):
        read_json(text.encode())


def test_a_scenario_that_is_not_toml_shows_the_cause(tmp_path):
    (tmp_path / "s.toml").write_text("timeslots = 9\nseed =\xa07\n")
    with pytest.raises(gridfork.InputError, match=r"line 2, column 7\), at '.xa07'"):
        gridfork.Scenario.load(tmp_path / "s.toml")
