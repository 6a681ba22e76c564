import pytest
from hypothesis import given
from hypothesis import strategies as st

from emsd.config import load_config
from emsd.config.outputs import Address, Broker
from emsd.errors import InputError


@pytest.fixture
def outputs(tmp_path):
    def read(text):
        (tmp_path / "emsd.yaml").write_text(f"outputs: {text}")
        return load_config(tmp_path / "emsd.yaml").outputs

    return read


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        ("8080", "127.0.0.1", 8080),
        ('":8080"', "127.0.0.1", 8080),
        ("0.0.0.0:80", "0.0.0.0", 80),
        ('"[::1]:0"', "::1", 0),
        ('"http://LocalHost:8080/"', "localhost", 8080),
        ("{listen: 8080, hosts: [ems.ship.lan]}", "127.0.0.1", 8080),
    ],
)
def test_a_server_listens_on_loopback_unless_a_host_is_named(outputs, text, host, port):
    listen = outputs(f"{{http: {text}}}").web.listen
    assert (listen.host, listen.port) == (host, port)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("broker.lan", ("broker.lan", 1883, False)),
        ("1884", ("127.0.0.1", 1884, False)),
        ("mqtts://broker.lan", ("broker.lan", 8883, True)),
        ('{url: "mqtt://[::1]:1999"}', ("::1", 1999, False)),
    ],
)
def test_a_broker_has_its_usual_port(outputs, text, expected):
    url = outputs(f"{{mqtt: {text}}}").broker.url
    assert (url.host, url.port, url.tls) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{http: true}", "outputs.http: found 'true', expected a port"),
        ("{http: 127.0.0.1}", "outputs.http: found '127.0.0.1', expected a port"),
        ("{http: 'https://host:443'}", "outputs.http: found 'https"),
        ("{modbus: 70000}", "outputs.modbus: found port 70000"),
        ("{modbus: '192.168.1:502'}", "outputs.modbus: '192.168.1' does not appear to be an IPv4"),
        ("{modbus: '0:502'}", "outputs.modbus: '0' does not appear"),
        ("{http: 8080, modbus: '127.0.0.1:8080'}", "outputs: `http` and `modbus` both name port 8080"),
        ("{http: {listen: 80, hosts: ['ems:80']}}", "outputs.http.hosts[0]: found 'ems:80'"),
        ("{mqtt: 'ws://broker'}", "outputs.mqtt: expected mqtt://"),
        ("{mqtt: 'mqtt://broker:0'}", "outputs.mqtt: found port 0"),
        ("{mqtt: {url: broker, topic: 'ship/#'}}", "outputs.mqtt.topic: found 'ship/#'"),
        ("{mqtt: {url: broker, topic: $SYS}}", "outputs.mqtt.topic: found '$SYS'"),
        ("{mqtt: {url: broker, password_file: p}}", "outputs.mqtt: `password_file` needs a `username`"),
        ("{mqtt: {url: broker, ca_file: ca.pem}}", "must begin with mqtts://"),
        ("{mqtt: {url: 'mqtts://broker', key_file: k}}", "`key_file` needs a `cert_file`"),
    ],
)
def test_a_fault_names_its_key(outputs, text, message):
    with pytest.raises(InputError) as caught:
        outputs(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "{mqtt: 'mqtt://eto:hunter2@broker'}",
        "{mqtt: {url: 'mqtt://eto:hunter2/x@broker'}}",
        "{mqtt: 'mqtt://broker?password=hunter2'}",
        "{mqtt: 'eto:hunter2'}",
        "{mqtt: {url: broker, username: eto, password: hunter2}}",
        "{http: 'http://eto:hunter2@host:80'}",
    ],
)
def test_a_password_in_the_wrong_place_is_refused_and_not_repeated(outputs, text):
    with pytest.raises(InputError) as caught:
        outputs(text)
    assert "hunter2" not in str(caught.value)


@given(st.sampled_from([Address, Broker]), st.text("0129af.:[]/-@ é²", max_size=12))
def test_any_text_is_refused_or_gives_a_host_that_a_socket_takes(kind, text):
    try:
        parsed = kind(text)
    except ValueError:
        return
    assert parsed.host.encode("idna")
    assert 0 <= parsed.port <= 0xFFFF
