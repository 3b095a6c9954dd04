import copy
import json
import zipfile

import numpy as np
import pytest

from gridfork import InputError
from gridfork.agents import extra, saved
from gridfork.agents.learning.actor import Actor
from gridfork.agents.networks import Model, Network, Stream
from gridfork.errors import SetupError

EVERYTHING = Network(
    streams=(Stream(inputs=6, steps=3, lstm=(5, 4), layers=(8,)), Stream(inputs=2, layers=(4,))),
    layers=(16,),
    outputs=2,
    batch_norm=True,
    dropout=0.02,
    activation="leaky_relu",
    dueling=True,
)


@pytest.fixture
def model():
    return Model.new(EVERYTHING, np.random.default_rng(0))


def test_what_tensorflow_learned_plays_alike_on_numpy():
    from gridfork.agents.trainable import Trainable, fit

    rng = np.random.default_rng(0)
    x = rng.normal(50, 10, (1024, 8)).astype(np.float32)
    y = np.stack([x[:, 0] - x[:, 7], x[:, 5] - 50], axis=1) / 10  # The LSTM has to remember its first row.
    model = fit(Model.new(EVERYTHING, rng, x), x, y, rng, epochs=30, batch=128, rate=0.02)
    assert np.square(model(x) - y).mean() < 0.1 * y.var()
    np.testing.assert_allclose(model(x), Trainable(model)(x), atol=1e-4)
    assert copy.deepcopy(model) is model


def test_a_saved_model_comes_back(model, tmp_path):
    saved.write(tmp_path / "a.npz", "policy", model.network, model.arrays("actor."))
    network, arrays = saved.read(tmp_path / "a.npz", "policy", Network)
    x = np.ones((1, 8))
    assert (Model.of(network, arrays, "actor.")(x) == model(x)).all()
    assert [each.name for each in tmp_path.iterdir()] == ["a.npz"]
    with pytest.raises(InputError, match='holds a "policy", not a "forecaster"'):
        saved.read(tmp_path / "a.npz", "forecaster", Network)
    arrays["actor.output.bias"][0] = np.nan
    with pytest.raises(InputError, match="impossible numbers"):
        Model.of(network, arrays, "actor.")
    with pytest.raises(InputError, match="do not fit"):
        Model.of(network.model_copy(update={"outputs": 3}), arrays, "actor.")


def test_loading_runs_no_code(model, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    saved.write(tmp_path / "a.npz", "policy", model.network, {})
    with zipfile.ZipFile(tmp_path / "a.npz", "a") as archive, archive.open("trap.npy", "w") as entry:
        np.save(entry, np.array([Trap()]), allow_pickle=True)
    with pytest.raises(InputError, match="damaged"):
        saved.read(tmp_path / "a.npz", "policy", Network)
    assert not (tmp_path / "sprung").exists()


def test_bad_files_are_named(model, tmp_path, monkeypatch):
    path = tmp_path / "a.npz"
    with pytest.raises(InputError, match="cannot open"):
        saved.read(path, "policy", Network)
    with pytest.raises(InputError, match="cannot write"):
        saved.write(tmp_path / "absent" / "a.npz", "policy", model.network, {})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": 2, "kind": "policy"}))
    with pytest.raises(InputError, match="has format 2"):
        saved.read(path, "policy", Network)
    saved.write(path, "policy", model.network, model.arrays())
    whole = path.read_bytes()
    for damaged in (whole[:-100], whole[:2000] + bytes(200) + whole[2200:], b""):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            saved.read(path, "policy", Network)
    path.write_bytes(whole)
    monkeypatch.setattr(saved, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="holds more than"):
        saved.read(path, "policy", Network)


def test_without_tensorflow_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    with pytest.raises(SetupError, match=r"\[learn\]"):
        extra.require()


@pytest.mark.parametrize(
    ("method", "old", "new", "message"),
    [
        (zipfile.ZIP_BZIP2, b"", b"", "compressed in a way"),
        (zipfile.ZIP_DEFLATED, b"'shape': (", b"'shape':((", "it is damaged"),
    ],
)
def test_a_repacked_policy_is_refused_with_its_fault(tmp_path, method, old, new, message):
    with zipfile.ZipFile(saved.shipped("trader")) as good, zipfile.ZipFile(tmp_path / "a.npz", "w", method) as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(old, new))
    with pytest.raises(InputError, match=message):
        Actor.load(tmp_path / "a.npz")
