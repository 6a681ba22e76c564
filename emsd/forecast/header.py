"""What a model file says about itself, in either format."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from emsd.window import HORIZON

FORMAT = 1
MOST_LOOK_BACK = 100_000


class Header(Struct, frozen=True, kw_only=True):
    """`period_s` is None for a model that serves any period. `card` tells its held-out error and its training."""

    format: int = FORMAT
    kind: Annotated[str, Meta(pattern=r"\A[\w.-]{1,40}\Z")] = "onnx"
    period_s: Annotated[float, Meta(gt=0)] | None = None
    look_back: Annotated[int, Meta(ge=1, le=MOST_LOOK_BACK)]
    horizon: Annotated[int, Meta(ge=1)] = HORIZON
    drivers: tuple[str, ...] = ()
    origin: str = ""
    card: dict[str, Any] = {}


def parse_header(text: str | bytes, **overrides: object) -> Header:
    """Raises ValueError, with the cause."""
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
        if fields.get("format", FORMAT) != FORMAT:
            raise ValueError(f"it has format {fields['format']}, and this version of emsd reads {FORMAT}")
        return msgspec.convert(fields | overrides, Header)
    except msgspec.MsgspecError as error:
        raise ValueError(f"its header is wrong: {error}") from error
