"""The Electrician Cup's load, cut into days that are each forecast from the midnight before."""

from datetime import UTC, datetime, timedelta

import numpy as np

from emsd.errors import InputError
from emsd.forecast.header import Header
from emsd.outlook.hours import DAY_H, HOUR_S
from emsd_tools.day_ahead.finding import Setting
from emsd_tools.training.cases import Cases, cut, usable_ends
from emsd_tools.training.icoa_svr import HOURLY_LOOK_BACK, Table, tabulate

FILE = "electrician_cup_1.csv"
PAPERS_DAY = datetime(2011, 12, 3, tzinfo=UTC)
DECEMBER = datetime(2013, 12, 1, tzinfo=UTC)


class Contest:
    def __init__(self, setting: Setting, drivers: tuple[str, ...] = ()) -> None:
        self.log = setting.read(FILE, "load_mw", drivers)
        self.header = Header(look_back=HOURLY_LOOK_BACK, horizon=DAY_H, drivers=drivers)
        self.usable = usable_ends(self.log, self.header, 0, self.log.ticks)

    def days(self, first: datetime, count: int) -> Cases:
        ends = (first - self.log.start) // timedelta(hours=1) - 1 + DAY_H * np.arange(count)
        if not np.isin(ends, self.usable).all():
            since, until = first - timedelta(hours=HOURLY_LOOK_BACK), first + timedelta(days=count)
            raise InputError(f"{FILE} should have every hour from {since:%Y-%m-%d} until {until:%Y-%m-%d}")
        return cut(self.log, self.header, ends)

    def before(self, day: datetime, count: int) -> Table:
        """So many days to learn from."""
        return tabulate(self.days(day - timedelta(days=count), count), HOUR_S)
