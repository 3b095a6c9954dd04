"""The web page in headless Chromium, on a game that is started from it."""

import re
from contextlib import contextmanager
from typing import get_args

import pytest
from browsers import browser  # noqa: F401
from playwright.sync_api import expect
from services import serving

from gridfork.branching_env.powertac.moves import Power

TOKEN = "0123456789abcdef"
BROKERS = ["<script>", "=1+1"]
ACTIONS = ["<script>alert(1)</script>", "=1+1", '<img src=x onerror="alert(1)"> &amp;', "<b>%{x}</b> $x^2$"]
WAIT_MS = 240_000

expect.set_options(timeout=WAIT_MS)


@pytest.fixture(scope="module")
def service(criu):
    with serving(GRIDFORK_TOKEN=TOKEN) as service:
        service.client.headers["Authorization"] = f"Bearer {TOKEN}"
        yield service


@pytest.fixture(scope="module")
def visit(browser, service):  # noqa: F811
    """A new visitor, who gives the token. The page may not complain, pop anything up or fetch from elsewhere."""

    @contextmanager
    def visiting(url, width=1280, expected="401"):
        faults = []
        with browser.new_context(viewport={"width": width, "height": 900}, reduced_motion="reduce") as context:
            page = context.new_page()
            page.set_default_timeout(WAIT_MS)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
            page.on("console", lambda line: re.search(f"status of ({expected})", line.text) or faults.append(line))
            page.on("request", lambda request: request.url.startswith(service.url) or faults.append(request))
            policy = page.goto(url).headers["content-security-policy"]
            assert "default-src 'none'" in policy
            assert "unsafe" not in policy
            page.get_by_label("Token").fill(TOKEN)
            page.keyboard.press("Enter")
            yield page
        assert faults == []

    return visiting


@pytest.fixture(scope="module")
def game(visit, service):
    with visit(service.url) as page:
        for place, name in enumerate(BROKERS):
            page.get_by_label("Broker", exact=True).nth(place).fill(name)
            page.get_by_label("Played by").nth(place).select_option("policy:simple")
        page.get_by_label("Days to play now").fill("1")
        page.get_by_role("button", name="Start the game").click()
        expect(page.get_by_text("played to timeslot 384 of 1799")).to_be_visible()
        expect(page.locator(".legend > span")).to_have_text(["default broker", *BROKERS])
        page.get_by_role("link", name="Games").click()
        expect(page.get_by_role("cell", name=", ".join(BROKERS)).first).to_be_visible()
    game = service.ask("/jobs")["jobs"][0]["game"]
    yield game
    service.ask(f"/games/{game}", method="DELETE")


def test_a_what_if_from_a_click_to_a_shared_link(visit, service, game):
    with visit(f"{service.url}/#/games/{game}") as page:
        expect(page.locator(".chart.share .trace")).to_have_count(3)
        cash = page.evaluate("document.querySelector('.cash').data.map((each) => each.y.at(-1))")
        assert cash == pytest.approx(list(service.ask(f"/games/{game}")["cash"].values()))

        area = page.locator(".cash .nsewdrag")
        area.hover(force=True)
        expect(page.locator(".cash .hoverlayer")).to_contain_text(re.compile(r"<script>.*=1\+1"))
        area.click(force=True)  # in the middle
        expect(page.get_by_label("Timeslot", exact=True)).to_have_value("372")

        expect(page.locator(".move select").last.locator("option")).to_have_count(len(get_args(Power)))
        page.get_by_label("Hours to play").fill("3")
        page.get_by_label("Trials").fill("2")
        for _ in ACTIONS[2:]:
            page.get_by_role("button", name="+ Action").click()
        for place, name in enumerate(ACTIONS):
            page.get_by_label("Action's name").nth(place).fill(name)
        page.get_by_label("Move", exact=True).nth(2).select_option("drop")
        page.get_by_label("Move", exact=True).nth(3).select_option("json")
        page.get_by_label("The move's JSON").fill('{"type": "buy", "delivery": 374, "mwh": 5, "limit": 0, "at": 373}')
        page.get_by_role("button", name="Branch at timeslot 372").click()
        link = page.get_by_label("Link to this result").input_value()

    job = service.ask(f"/jobs/{link.rpartition('/')[2]}")
    assert job["link"] == link
    assert list(job["request"]["actions"].values()) == [
        [{"type": "buy", "mwh": 20, "delivery": 384}],
        [{"type": "tariff", "power": "consumption", "price": 0.09}],
        [{"type": "drop", "broker": "=1+1", "messages": "order", "timeslots": 24}],
        [{"type": "buy", "delivery": 374, "mwh": 5, "limit": 0, "at": 373}],
    ]
    effects = {name: action["effect"] for name, action in job["result"]["actions"].items()}

    with visit(link, width=375) as page:
        expect(page.locator(".fan .legendtext")).to_have_text(
            ["baseline", *ACTIONS[:2], f"{ACTIONS[2][:31]}…", ACTIONS[3]]
        )
        expect(page.locator(".answer td:first-child")).to_have_text(sorted(ACTIONS, key=lambda name: -effects[name]))
        expect(page.locator(".warning").filter(has_text=ACTIONS[3])).to_contain_text("not carried out in full")
        drawn = page.evaluate("document.querySelector('.fan').data.filter((each) => each.customdata)")
        assert [each["y"][-1] for each in drawn] == list(effects.values())
        assert page.locator("main script, main b, main [onerror]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        with page.expect_request("**/evaluations") as sent:  # the link has filled the form
            page.get_by_role("button", name="Branch at timeslot 372").click()
        assert sent.value.post_data_json == job["request"]
        page.wait_for_url(lambda url: url != link)

        page.get_by_label("Action to play").select_option(ACTIONS[1])
        page.get_by_role("button", name="Play it in a new game").click()
        expect(page.get_by_text("played to timeslot 375")).to_be_visible()
        new = f"/games/{page.url.rpartition('/')[2]}"
    advance = service.ask("/jobs?game=" + new.removeprefix("/games/"))["jobs"][0]
    assert service.finish(advance)["request"]["moves"] == {"<script>": job["request"]["actions"][ACTIONS[1]]}
    service.ask(new, method="DELETE")


def test_mistakes_and_cancellations_are_said_in_words(visit, service, game):
    with visit(f"{service.url}/#/games/absent", expected="401|404|422") as page:
        expect(page.get_by_role("alert")).to_contain_text('no game has the id "absent"')
        page.goto(f"{service.url}/#/games/{game}")
        page.get_by_role("button", name="Play another day").click()
        submit = page.get_by_role("button", name="Branch at timeslot 408")
        expect(submit).to_be_visible()

        page.get_by_label("MWh", exact=True).fill("0")
        submit.click()
        expect(page.get_by_role("alert")).to_have_text('actions["buy early"][0].mwh: should be greater than 0')

        page.get_by_label("MWh", exact=True).fill("5")
        page.get_by_label("Trials").fill("10000")
        submit.click()
        expect(page.get_by_role("status")).to_have_text("Playing branches…")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("alert")).to_have_text("It was cancelled.")
    assert service.ask("/jobs")["jobs"][0]["state"] == "cancelled"
