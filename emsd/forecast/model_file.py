"""The native model file: an `.npz` of weights and a JSON header, with no pickle. The zip's checksums show damage."""

import io
import zipfile
import zlib
from functools import partial

import msgspec
import numpy as np
from msgspec import Struct

from emsd.forecast.header import Header, parse_header
from emsd.forecast.kinds import KINDS
from emsd.forecast.network import Weights
from emsd.forecast.trained import Trained

HEADER = "emsd_header"
MOST_BYTES = 256 * 2**20


class Model(Struct, frozen=True):
    header: Header
    weights: Weights

    def network(self) -> Trained:
        kind, checksum = KINDS[self.header.kind], 0
        for name in sorted(self.weights):
            checksum = zlib.crc32(self.weights[name].tobytes(), checksum)
        run = partial(kind.forward, self.weights)
        return Trained(self.header.kind, f"{checksum:08x}", self.header, kind.inputs, run)


def encode(model: Model) -> bytes:
    file = io.BytesIO()
    header = np.frombuffer(msgspec.json.encode(model.header), np.uint8)
    np.savez_compressed(file, allow_pickle=False, **{HEADER: header}, **model.weights)
    return file.getvalue()


def decode(content: bytes) -> Model:
    """Raises ValueError, with the cause."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if f"{HEADER}.npy" not in archive.namelist():
                raise ValueError("it has no emsd header")
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise ValueError(f"it unpacks to more than {MOST_BYTES >> 20} MiB")
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError) as error:
        raise ValueError(f"it is damaged, or no .npz file ({error})") from error
    header = parse_header(arrays.pop(HEADER).tobytes())
    if header.kind not in KINDS:
        raise ValueError(f"its kind is {header.kind!r}, and this version of emsd knows {', '.join(KINDS)}")
    if not all(array.dtype.kind in "fiub" and np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("some of its weights are not numbers")
    return Model(header, arrays)
