import pytest

from emsd.config.devices import Device, Endpoint, Transport, device_faults


@pytest.mark.parametrize(
    ("url", "endpoint"),
    [
        ("tcp://127.0.0.1:5020", Endpoint(Transport.TCP, "127.0.0.1", 5020)),
        ("TCP://LocalHost/", Endpoint(Transport.TCP, "localhost", 502)),
        ("rtu+tcp://[::1]:4001", Endpoint(Transport.RTU_OVER_TCP, "::1", 4001)),
        ("rtu:///dev/serial/by-path/pci-0:1.0", Endpoint(Transport.RTU, "/dev/serial/by-path/pci-0:1.0")),
    ],
)
def test_a_url_names_its_link(url, endpoint):
    assert Device(url).endpoint == endpoint


@pytest.mark.parametrize(
    "url",
    [
        *("", "localhost:502", "http://localhost", "tcp://", "tcp://:502", "tcp://[::1", "tcp://a..b", "tcp://a b"),
        *("tcp://localhost:0", "tcp://localhost:70000", "tcp://localhost:x", "tcp://localhost/1", "tcp://me@localhost"),
        *("rtu://dev/ttyUSB0", "rtu:///", "rtu:///dev/ttyUSB0?baud=19200", "/dev/ttyUSB0"),
    ],
)
def test_a_bad_url_is_told_the_right_forms(url):
    with pytest.raises(ValueError, match=r"`url` is .*; expected tcp://HOST:PORT"):
        Device(url)


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="`unit` is 0"):
        Device("rtu:///dev/ttyUSB0", unit=0)
    with pytest.raises(ValueError, match="`baud`"):
        Device("rtu+tcp://localhost:4001", baud=19200)


def test_devices_on_one_line_agree_on_its_settings():
    devices = {"a": Device("rtu:///dev/ttyS0"), "b": Device("rtu:///dev/ttyS1", baud=19200)}
    assert list(device_faults(devices)) == []
    [fault] = device_faults(devices | {"c": Device("rtu:///dev/ttyS0", unit=2, baud=19200)})
    assert fault.startswith("devices.c: shares its line with a")
