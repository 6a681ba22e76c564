import pytest
from hypothesis import given
from hypothesis import strategies as st

from emsd.registers import Order, ValueType, decode, encode


@pytest.mark.parametrize(
    ("kind", "order", "words", "number"),
    [
        ("float32", "ABCD", "47F1 2000", 123456),
        ("float32", "CDAB", "2000 47F1", 123456),
        ("float32", "BADC", "F147 0020", 123456),
        ("float32", "DCBA", "0020 F147", 123456),
        ("int16", "ABCD", "FFFE", -2),
        ("int16", "CDAB", "FFFE", -2),
        ("uint16", "BADC", "3412", 0x1234),
        ("uint16", "DCBA", "3412", 0x1234),
        ("int32", "CDAB", "FFFE FFFF", -2),
        ("uint64", "ABCD", "0102 0304 0506 0708", 0x0102030405060708),
        ("uint64", "CDAB", "0708 0506 0304 0102", 0x0102030405060708),
        ("uint64", "BADC", "0201 0403 0605 0807", 0x0102030405060708),
        ("uint64", "DCBA", "0807 0605 0403 0201", 0x0102030405060708),
        ("float64", "ABCD", "C004 0000 0000 0000", -2.5),
    ],
)
def test_known_words(kind, order, words, number):
    assert decode(tuple(int(word, 16) for word in words.split()), ValueType(kind), Order(order)) == number


@given(st.sampled_from(ValueType), st.sampled_from(Order), st.tuples(*[st.integers(0, 0xFFFF)] * 4))
def test_any_words_decode_and_encode_back(kind, order, words):
    number = decode(words[: kind.words], kind, order)
    assert number != number or encode(number, kind, order) == words[: kind.words]
