"""Games that are a log's data alone, and the files that they export."""

import csv
import gzip
import json
import lzma
import re
from pathlib import Path

import homes
import pandas as pd
import pytest
from samples import NAMES, old_log

import gridfork
from gridfork.branching_env.data.logs import import_data
from gridfork.branching_env.data.tables import TABLES
from gridfork.branching_env.store import catalog
from gridfork.errors import InputError, RecordError

SHARED = Path(__file__).parents[3] / "shared" / "games"
shared = pytest.mark.skipif(not SHARED.exists(), reason=f"{SHARED} is absent")


def imported(folder, text, boot=None):
    (path := folder / "game.state").write_bytes(text if isinstance(text, bytes) else text.encode())
    return gridfork.Game.open(import_data(path, boot))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("tiny"), old_log())


def test_an_old_log_gives_frames_and_observations(tiny):
    data = tiny.data
    assert (tiny.brokers[1:], tiny.timeslot, tiny.cash["=1+1"]) == (tuple(NAMES), 362, 9)
    assert data.usage().to_numpy().tolist() == [[now, "=1+1", "=Homes", 10, 30] for now in (360, 361, 362)]
    assert data.tariffs()[["price", "daily_fee", "signup_bonus"]].to_numpy().tolist() == [[0.1, 0.5, 2]]
    assert data.boot_usage().empty and data.boot_prices().empty
    seen = [(each.cash, [message.order.timeslot for message in sent]) for each, sent in data.observations("=1+1")]
    assert seen == [(3, [362]), (6, [363]), (9, [])]


def test_a_data_only_game_is_listed_but_cannot_be_played(tiny):
    assert [each.data_only for each in catalog.list_games() if each.game == tiny.id] == [True]
    for attempt in (tiny.snapshot, tiny.verify, lambda: tiny.run(1), lambda: tiny.at(361), lambda: tiny.observe("@x")):
        with pytest.raises(InputError, match="was imported with --data-only"):
            attempt()
    done = homes.command("evaluate", tiny.id, "-", stdin='{"broker": "@x", "horizon": 1, "actions": {"a": []}}')
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "--data-only" in done.stderr


def test_names_stay_text_in_csv_and_unchanged_elsewhere(tiny, tmp_path):
    files = homes.answer("export", tiny.id, tmp_path, "--format", "csv")["files"]
    assert files[str(tmp_path / "messages" / "order.csv")] == 2
    assert not (tmp_path / "messages" / "trade.csv").exists()
    cells = {cell for path in files for row in csv.reader(Path(path).read_text().splitlines()) for cell in row}
    assert {"'=1+1", "<script>", "'@x", "'-2", "'+3", NAMES[-1], "'=Homes", "-30"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]

    tiny.data.export(tmp_path, "parquet", ["summary", "orders"])
    tiny.data.export(tmp_path, "jsonl", ["summary", "orders"])
    for name in ("summary", "orders"):
        frame = tiny.data.frame(name)
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / f"{name}.parquet"), frame)
        rows = [json.loads(line) for line in (tmp_path / f"{name}.jsonl").read_text().splitlines()]
        assert rows == frame.astype(object).where(frame.notna(), None).to_dict("records")


def test_export_replaces_no_file_unless_told_to(tiny, tmp_path):
    (mine := tmp_path / "prices.csv").write_text("mine")
    with pytest.raises(InputError, match=r"prices\.csv exists already"):
        tiny.data.export(tmp_path, "csv")
    with pytest.raises(InputError, match="folder: cannot write"):
        tiny.data.export(mine, "csv")
    with pytest.raises(InputError, match=r"folder: cannot write .* too long"):
        tiny.data.export(tmp_path / ("x" * 300))
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "mine")
    assert tiny.data.between(361).export(tmp_path, "csv", "prices", overwrite=True) == {mine: 2}


def test_overwriting_leaves_no_rows_of_an_earlier_export(tiny, tmp_path):
    earlier = tiny.data.export(tmp_path)
    later = tiny.data.between(361).export(tmp_path, overwrite=True)
    assert later.keys() == earlier.keys()
    assert pd.read_parquet(tmp_path / "messages" / "competition.parquet").empty


def test_cut_skipped_and_resaved_logs(tiny, tmp_path, caplog):
    text = old_log()
    resaved = imported(tmp_path, gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    assert (resaved.digest, caplog.text) == (tiny.digest, "")
    cut = imported(tmp_path, text[: text.rindex("::30.0::0.0")])
    assert (cut.timeslot, cut.truncated, tiny.truncated) == (361, True, False)
    assert "cut short" in caplog.text
    skipping = imported(tmp_path, old_log([360, 363]))
    assert list(skipping.data.summary().query("broker == '=1+1'").cash) == [3, 3, 3, 6]
    assert "skipped timeslots 361 to 362" in caplog.text and "unexplained" not in caplog.text
    assert len(imported(tmp_path, text.replace("::363::0.1::", "::363::lots::")).data.orders()) == 1
    assert "malformed, and left out: 1" in caplog.text
    imported(tmp_path, text.replace("::9.0::362", "::10.0::362"))
    assert '1.00 of the final cash of "=1+1" unexplained' in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a Power TAC state log"),
        (old_log(version="1.3.3"), "the oldest that can be read is 1.4"),
        (old_log([0, 1]), "is that of a bootstrap"),
        (old_log([360, 50_000]), "timeslot 50000 follows 360"),
        (old_log() * 2, "several games"),
        (old_log().replace("::6.0::361", "::six::361"), "line in timeslot 361 that cannot be read"),
        (old_log().replace("::6.0::361", "::NaN::361"), "not a number"),
        (old_log().replace("::5::10::-30.0", "::77::10::-30.0"), "names customer 77"),
        (old_log().replace("@x", "a/b"), "has brokers that a game cannot have"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_log_is_refused_and_leaves_nothing(tmp_path, monkeypatch, text, message):
    monkeypatch.setenv("GRIDFORK_HOME", str(tmp_path / "home"))
    with pytest.raises(InputError, match=f"^log: .*{message}"):
        imported(tmp_path, text)
    assert not list(tmp_path.glob("home/*/*"))


def test_lost_messages_are_named_since_no_replay_can_bring_them_back(tmp_path):
    game = imported(tmp_path, old_log())
    next(homes.folder(game.id).glob("tape/*.db")).unlink()
    with pytest.raises(RecordError, match="import its log again"):
        game.data.prices()


@shared
def test_late_messages_leave_every_timeslots_cash_explained():
    game = gridfork.Game.open(import_data(SHARED / "late.state.xz", SHARED / "boot.xml"))
    data = game.data
    assert game.cash == json.loads((SHARED / "balances.json").read_text())["late"]
    running = data.ledger().groupby(["broker", "timeslot"]).amount.sum().groupby("broker").cumsum()
    assert (running - data.summary().set_index(["broker", "timeslot"]).cash).abs().max() < 1e-6
    assert len(data.boot_prices()) == len(data.boot_weather()) == data.boot_usage().timeslot.nunique() == 336
    assert data.tariffs().revoked.count() == 2


@shared
def test_a_boot_record_of_another_game_is_refused(tmp_path):
    with pytest.raises(InputError, match="boot: is not the record that this game started from"):
        imported(tmp_path, old_log(), SHARED / "boot.xml")


@shared
def test_the_command_points_an_old_log_to_data_only(tmp_path):
    (log := tmp_path / "old.state").write_text(old_log())
    refused = homes.command("import", log, "--boot", SHARED / "boot.xml")
    assert refused.returncode == 2 and "1.4.3" in refused.stderr and "--data-only" in refused.stderr
    answer = homes.answer("import", log, "--data-only")
    assert (answer["data_only"], answer["timeslot"], answer["cash"]["=1+1"]) == (True, 362, 9)


@shared
def test_signup_bonuses_import_without_snapshots_and_give_the_frames_of_the_log_alone():
    log, boot = SHARED / "bonus.state.xz", SHARED / "boot.xml"
    with gridfork.Game.import_log(log, boot=boot, engine="replay") as replayed:
        balances = json.loads((SHARED / "balances.json").read_text())["bonus"]
        assert replayed.cash == pytest.approx(balances, abs=1e-6, rel=0)
        both = replayed.data, gridfork.Game.open(import_data(log, boot)).data

    def rows(data, name):
        frame = data.frame(name).drop(columns=["id", "tariff"], errors="ignore").round(6)
        return frame.sort_values(list(frame), ignore_index=True)

    for name in (*TABLES, "tariff_status", "market_posn", "orderbook", "balancing_control", "distribution_report"):
        pd.testing.assert_frame_equal(*(rows(each, name) for each in both), atol=1e-5, obj=name)
    for (live, _), (logged, _) in zip(*(each.observations("S1") for each in both), strict=True):
        assert (logged.subscribers, logged.past_prices) == (live.subscribers, pytest.approx(live.past_prices))
        assert (logged.demand, logged.positions) == (pytest.approx(live.demand), pytest.approx(live.positions))


@shared
def test_the_layout_of_2017_gives_the_same_frames(tmp_path):
    text = lzma.decompress((SHARED / "bonus.state.xz").read_bytes()).decode()
    old = re.sub(r".*TimeslotComplete.*\n", "", text.partition("schema.end\n")[2]).replace("Id::1.9.0", "Id::1.4.3")
    old = re.sub(r"(TariffSpecification::\d+::-rr::\d+::\w+)::[^:]+", r"\1", old)
    new, old = imported(tmp_path, text).data, imported(tmp_path, old).data
    for name in TABLES:
        pd.testing.assert_frame_equal(old.frame(name), new.frame(name))
