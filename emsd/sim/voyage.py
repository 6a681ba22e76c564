"""Where the simulated ship goes, and the weather that it meets."""

from enum import StrEnum

from msgspec import Struct


class Phase(StrEnum):
    HARBOUR = "harbour"
    MANOEUVRING = "manoeuvring"
    TRANSIT = "transit"
    DP = "dp"


class Leg(Struct, frozen=True):
    """`wind_m_s` is the mean wind, from which the waves follow.

    `lever_pct` is the speed order, about which the bridge moves the lever.
    """

    phase: Phase
    minutes: int
    wind_m_s: float
    lever_pct: float = 0.0


Itinerary = tuple[Leg, ...]

ITINERARIES: dict[str, Itinerary] = {
    "voyage": (
        Leg(Phase.HARBOUR, 240, wind_m_s=5),
        Leg(Phase.MANOEUVRING, 25, wind_m_s=6, lever_pct=35),
        Leg(Phase.TRANSIT, 330, wind_m_s=10, lever_pct=80),
        Leg(Phase.DP, 180, wind_m_s=11),
        Leg(Phase.DP, 300, wind_m_s=18),
        Leg(Phase.TRANSIT, 390, wind_m_s=12, lever_pct=70),
        Leg(Phase.MANOEUVRING, 25, wind_m_s=7, lever_pct=35),
    ),
    "short": (
        Leg(Phase.HARBOUR, 8, wind_m_s=5),
        Leg(Phase.MANOEUVRING, 3, wind_m_s=6, lever_pct=35),
        Leg(Phase.MANOEUVRING, 2, wind_m_s=7, lever_pct=75),
        Leg(Phase.TRANSIT, 8, wind_m_s=9, lever_pct=88),
        Leg(Phase.TRANSIT, 20, wind_m_s=12, lever_pct=40),
        Leg(Phase.DP, 45, wind_m_s=18),
        Leg(Phase.TRANSIT, 25, wind_m_s=12, lever_pct=72),
        Leg(Phase.MANOEUVRING, 5, wind_m_s=7, lever_pct=35),
        Leg(Phase.HARBOUR, 20, wind_m_s=5),
    ),
    "harbour": (Leg(Phase.HARBOUR, 720, wind_m_s=5),),
    "manoeuvring": (Leg(Phase.MANOEUVRING, 720, wind_m_s=7, lever_pct=35),),
    "transit": (Leg(Phase.TRANSIT, 720, wind_m_s=10, lever_pct=75),),
    "dp": (Leg(Phase.DP, 720, wind_m_s=10),),
    "dp-heavy": (Leg(Phase.DP, 720, wind_m_s=18),),
}
