"""The ways in which a read can fail. Each message is written for the log and for `emsd probe`."""

EXCEPTIONS = {
    1: "the device does not have this table",
    2: "the device does not have this address",
    3: "the device does not accept this request",
    4: "the device has failed",
    5: "the device needs more time",
    6: "the device is busy",
    10: "the gateway has no path to this unit",
    11: "the gateway got no reply from this unit",
}


class ReadFailure(Exception):
    """The signals of one request are missing for this tick."""


class LinkDown(ReadFailure):
    """There is no connection, or no serial port."""


class OutOfTime(ReadFailure):
    def __init__(self) -> None:
        super().__init__("no time was left in the period to ask")


class NoReply(ReadFailure):
    """Nothing came from the device."""


class BadReply(ReadFailure):
    """Something came, and it was not the answer."""


class Refused(ReadFailure):
    """The device would not give these addresses, though it may give some of them."""

    def __init__(self, message: str, for_address: bool) -> None:
        super().__init__(message)
        self.for_address = for_address


def exception_failure(code: int) -> ReadFailure:
    message = f"exception {code}: {EXCEPTIONS.get(code, 'the device refused')}"
    if code in (10, 11):
        return NoReply(message)
    return BadReply(message) if code in (5, 6) else Refused(message, for_address=code in (2, 3))
