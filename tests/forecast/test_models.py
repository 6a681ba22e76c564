import io
import pickle
import subprocess
import sys

import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emsd.errors import InputError
from emsd.forecast.inputs import INPUTS
from emsd.forecast.model_file import HEADER, Model, decode, encode
from emsd.forecast.models import SHIPPED, SHIPPED_FOLDER, load_model, read_model
from emsd.forecast.onnx_file import open_onnx
from emsd_tools.training.card import describe
from tests.forecast.sea import cycling, noisy, sail, window
from tests.manual import assert_generated, table

BP = read_model(SHIPPED_FOLDER / "bp.npz")
WINDOW = window(cycling(120))


def with_header(**fields):
    return encode(Model(msgspec.structs.replace(BP.header, **fields), BP.weights))


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def own_onnx(body="forecast_kw = Add(raw_kw, ahead)", given="float[1, 1] raw_kw", steps=30, **header):
    """By default, "the load rises by 1 kW a step"."""
    ahead = f"float[1, 1, {steps}] ahead = {{{', '.join(str(step + 1) for step in range(steps))}}}"
    output = f"float[1, 1, {steps}] {body.split()[0]}"
    text = f'<ir_version: 9, opset_import: ["": 18]> own ({given}) => ({output}) <{ahead}> {{ {body} }}'
    model = onnx.parser.parse_model(text)
    if header:
        onnx.helper.set_model_props(model, {"emsd": msgspec.json.encode(header).decode()})
    return model.SerializeToString()


REFUSALS = {
    "empty.npz": (b"", "damaged, or no .npz"),
    "cut.npz": (encode(BP)[:-40], "damaged"),
    "pickled.npz": (pickle.dumps({"weights": 1}), "damaged, or no .npz"),
    "objects.npz": (npz(**{HEADER: np.array([{}], dtype=object)}), "pickle"),
    "foreign.npz": (npz(weights=np.zeros(3)), "no emsd header"),
    "later.npz": (with_header(format=2), "format 2"),
    "lstm.npz": (with_header(kind="lstm"), "kind is 'lstm'"),
    "mislabelled.npz": (with_header(kind="rbf"), "fails on a trial load"),
    "slow.npz": (with_header(period_s=60), "period of 60 s, not 10 s"),
    "nan.npz": (encode(Model(BP.header, BP.weights | {"out_bias": np.array([np.nan])})), "not numbers"),
    "text.onnx": (b"model", "no ONNX file"),
    "input.onnx": (own_onnx("forecast_kw = Add(x, ahead)", "float[1, 1] x"), "input 'x'.*raw_kw"),
    "output.onnx": (own_onnx("y = Add(raw_kw, ahead)"), "no output named 'forecast_kw'"),
    "short.onnx": (own_onnx(steps=24), r"shape \[1, 1, 24\]"),
    "daily.onnx": (own_onnx(steps=24, horizon=24), "forecasts 24 samples"),
    "slow.onnx": (own_onnx(period_s=60), "period of 60 s"),
    "model.pt": (b"", "no model is named"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_an_unusable_file_is_refused_with_its_name_and_the_cause(tmp_path, name):
    content, cause = REFUSALS[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as refusal:
        load_model(str(tmp_path / name), 10)
    assert name in str(refusal.value)


@pytest.mark.parametrize(("suffix", "read"), [("npz", lambda content: decode(content).network()), ("onnx", open_onnx)])
@settings(max_examples=60)
@given(place=st.floats(0, 1, exclude_max=True), from_end=st.booleans(), flip=st.integers(1, 255))
def test_a_damaged_byte_is_refused_or_changes_no_forecast(suffix, read, place, from_end, flip):
    content = bytearray((SHIPPED_FOLDER / f"bp.{suffix}").read_bytes())
    content[-1 - int(place * 400) if from_end else int(place * len(content))] ^= flip
    try:
        forecast_kw = read(bytes(content)).forecast(WINDOW).kw
    except ValueError:
        return
    assert forecast_kw == pytest.approx(BP.network().forecast(WINDOW).kw)


def test_a_users_own_onnx_model_runs(tmp_path):
    (tmp_path / "own.onnx").write_bytes(own_onnx(kind="ramp", period_s=10))
    prediction = sail(load_model(str(tmp_path / "own.onnx"), 10), 100.0 + np.arange(100))[99]
    assert prediction.model == "ramp"
    assert prediction.deciles_kw[4] == pytest.approx(200 + np.arange(30))


@pytest.mark.parametrize("kind", SHIPPED.values())
def test_each_shipped_model_serves_any_period_in_both_formats_and_has_its_card(kind):
    native, exported = (load_model(str(SHIPPED_FOLDER / f"{kind}.{suffix}"), 43) for suffix in ("npz", "onnx"))
    for load_kw in (cycling(4000), noisy(30), np.round(noisy(700) / 25) * 25):
        assert exported.forecast(window(load_kw)).kw == pytest.approx(native.forecast(window(load_kw)).kw, abs=0.01)
    assert describe(native.header) in (SHIPPED_FOLDER / f"{kind}.md").read_text()
    assert (SHIPPED_FOLDER / f"{kind}.npz").stat().st_size <= 4e6


def test_the_default_model_needs_numpy_alone():
    script = (
        "import sys, emsd.advisor, emsd.forecast.models as m; m.load_model(m.DEFAULT_MODEL, 10); print(*sys.modules)"
    )
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in imported
    assert not {"scipy", "onnxruntime", "jax"} & set(imported)


def test_the_manual_lists_every_input():
    rows = [(f"`{name}`", entry.meaning) for name, entry in INPUTS.items()]
    assert_generated("training.md", "inputs", table(["Input", "Meaning"], rows))
