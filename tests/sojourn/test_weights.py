import io

import numpy as np
import pytest

from sojourn.cli.main import main
from sojourn.infra.files.npz import dump_arrays
from sojourn.models.fused.model import Weights
from sojourn.weights import shipped
from tests.files import CSV, save


def edited(change):
    """The shipped file, with some arrays replaced. None removes one."""
    arrays = dict(np.load(io.BytesIO(dump_arrays(shipped(Weights, "fused")))))
    buffer = io.BytesIO()
    np.savez(buffer, **{key: array for key, array in (arrays | change(arrays)).items() if array is not None})
    return buffer.getvalue()


def without_first_feature(arrays):
    return {"ranker_features": arrays["ranker_features"][1:], "ranker/floors": arrays["ranker/floors"][1:]}


def with_extra_feature(arrays):
    return {"detector_features": np.append(arrays["detector_features"], "pair.rain")}


@pytest.mark.parametrize(
    ("content", "difference"),
    [
        (lambda: edited(without_first_feature), "ranker_features lacks 'user.visits'"),
        (lambda: edited(with_extra_feature), "detector_features adds 'pair.rain'"),
        (lambda: edited(lambda a: {"ranker_features": a["ranker_features"][::-1]}), "in another order"),
        (
            lambda: edited(lambda a: {"ranker/second": a["ranker/second"][1:]}),
            "(15, 33), not float32 (16, 33)",
        ),
        (lambda: edited(lambda _: {"detector_features": None}), "they lack detector_features"),
        (lambda: edited(lambda _: {})[:999], "damaged"),
        (lambda: b"some text", "not a NumPy archive"),
    ],
    ids=["a feature less", "a feature more", "reordered", "a smaller layer", "no names", "cut short", "text"],
)
def test_weights_that_do_not_fit_are_refused_in_a_line_that_says_why(
    tmp_path, monkeypatch, capsys, content, difference
):
    save(tmp_path, content(), "fused.npz")
    monkeypatch.setenv("SOJOURN_WEIGHTS", str(tmp_path))
    assert main(["replay", str(save(tmp_path, CSV)), "--out", str(tmp_path / "out")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert difference in line
    assert "run sojourn train" in line


def test_the_shipped_weights_transform_each_feature_as_it_is_declared():
    weights, blank = shipped(Weights, "fused"), Weights.blank()
    assert weights.detector.floors.tolist() == blank.detector.floors.tolist()
    assert weights.ranker.floors.tolist() == blank.ranker.floors.tolist()
