"""Jobs, on services that are stopped and started again."""

import homes
from games import WARM
from services import ASYNC, serving

from gridfork.service import shelf
from gridfork.service.work import Task

REQUEST = {"broker": "me", "horizon": 4, "trials": 3, "actions": {"buy": [{"type": "buy", "delivery": 420, "mwh": 9}]}}
ENDLESS = REQUEST | {"trials": 10_000}


def test_jobs_report_are_cancelled_fill_the_queue_and_outlive_their_service(source, snapshot, own_home):
    path = f"/games/{homes.copy(source)}/evaluations"
    expected = snapshot.evaluate(**REQUEST).to_dict() | {"game": path.split("/")[2]}
    with serving("--queue", 2) as service:
        response = service.send(path, ENDLESS, **ASYNC)
        cancelled, endless = response.json(), service.ask(path, ENDLESS, **ASYNC)
        assert (response.status_code, response.headers["location"]) == (202, f"/v1/jobs/{cancelled['job']}")
        full = service.send(path, REQUEST, **ASYNC)
        assert (full.status_code, full.json()["error"]["status"], full.headers["retry-after"]) == (429, 429, "2")
        assert len(service.ask("/jobs")["jobs"]) == 2

        service.await_branches(cancelled)
        running = service.ask(f"/jobs/{cancelled['job']}")
        assert (running["state"], running["progress"]["total"]) == ("running", 2 * 10_000 * 4)
        assert service.error(f"/jobs/{cancelled['job']}/picture").startswith("409 ")
        assert service.ask(f"/jobs/{cancelled['job']}", method="DELETE")["state"] == "cancelled"
        homes.until(lambda: service.send(path, REQUEST, **ASYNC).status_code == 202)  # so it has really stopped
        killed = service.ask("/jobs")["jobs"][0]
        service.process.kill()

    with serving() as service:
        assert service.finish(killed)["result"] == expected
        assert service.finish(cancelled)["state"] == "cancelled"

    with serving() as service:  # after an orderly stop this time
        done = service.ask(f"/jobs/{killed['job']}", method="DELETE")
        assert (done["state"], done["result"], done["request"]["timeslot"]) == ("done", expected, WARM)
        service.await_branches(endless)
        service.ask(path.removesuffix("/evaluations"), method="DELETE")
        assert service.error(f"/jobs/{endless['job']}").startswith("404 ")
        homes.until(lambda: not service.process.children())


def test_only_the_latest_results_that_clients_waited_for_are_kept(own_home, monkeypatch):
    monkeypatch.setattr(shelf, "MAX_WAITED", 2)
    task, jobs = Task("evaluation", "game", "title", {}, str), shelf.Shelf()
    jobs.add("job", task)
    for name in "abc":
        jobs.add(name, task, "{}")
    assert [row["job"] for row in jobs.latest("game")] == ["c", "b", "job"]
    assert shelf.Shelf().adopt() == []  # its service lives
    jobs.close()
    assert [row["job"] for row in shelf.Shelf().adopt()] == ["job"]
