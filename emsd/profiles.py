"""Where common controllers and meters keep their total active power.

The addresses are those that open-source drivers use. None has been tried on hardware.
"""

from msgspec import Struct

from emsd.registers import Table, ValueType

WATTS = 0.001


class Profile(Struct, frozen=True):
    """Zero-based, high word first. `scale` gives kW."""

    title: str
    table: Table
    address: int
    type: ValueType
    scale: float = 1.0
    no_value: tuple[int, ...] | None = None


PROFILES = {
    "comap-intelilite4": Profile("ComAp InteliLite 4", Table.HOLDING, 1020, ValueType.INT16, no_value=(0x8000,)),
    "comap-inteligen200": Profile("ComAp InteliGen 200", Table.HOLDING, 1020, ValueType.INT16, no_value=(0x8000,)),
    "deepsea-gencomm": Profile(
        "Deep Sea GenComm", Table.HOLDING, 1536, ValueType.INT32, WATTS, tuple(range(0x7FFFFFF8, 0x80000000))
    ),
    "deif-agc150": Profile("DEIF AGC 150", Table.INPUT, 519, ValueType.INT16),
    "eastron-sdm630": Profile("Eastron SDM630", Table.INPUT, 52, ValueType.FLOAT32, WATTS),
    "janitza-umg96rm": Profile("Janitza UMG 96RM-E", Table.HOLDING, 19026, ValueType.FLOAT32, WATTS),
    "schneider-iem3000": Profile("Schneider iEM3000", Table.HOLDING, 3059, ValueType.FLOAT32),
    "schneider-pm5100": Profile("Schneider PM5100", Table.HOLDING, 3059, ValueType.FLOAT32),
    "woodward-easygen2000": Profile("Woodward easYgen-2000", Table.HOLDING, 50016, ValueType.INT32, WATTS),
}
