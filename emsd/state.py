"""The advisor's saved state: nested dicts and lists of plain values and arrays, as MessagePack."""

import io
from typing import Any

import msgspec
import numpy as np

STATE_FORMAT = 1
ARRAY = 1

State = dict[str, Any]


class StateError(Exception):
    """Saved state is damaged, or was made by another format, plant, period or model."""


def _pack_array(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(type(value))
    packed = io.BytesIO()
    np.save(packed, value, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY, packed.getvalue())


def encode(state: State) -> bytes:
    return msgspec.msgpack.encode({"format": STATE_FORMAT} | state, enc_hook=_pack_array)


def decode(saved: bytes) -> State:
    try:
        state = msgspec.msgpack.decode(saved, type=State, ext_hook=lambda _, data: np.load(io.BytesIO(data)))
    except (msgspec.DecodeError, ValueError, EOFError) as error:
        raise StateError(f"the saved state is damaged: {error}") from error
    if state.get("format") != STATE_FORMAT:
        raise StateError(f"the saved state has format {state.get('format')}; this version reads {STATE_FORMAT}")
    return state
