from hypothesis import given
from hypothesis import strategies as st

from emsd.signals import Signal, Table, ValueType
from emsd.sources.modbus.reads import ReadPlan

signals = st.builds(
    Signal,
    st.just("msb"),
    st.sampled_from([Table.HOLDING, Table.INPUT]),
    st.integers(0, 300),
    st.sampled_from(ValueType),
)


@given(st.lists(signals, min_size=1, max_size=40), st.integers(0, 123), st.integers(4, 125), st.integers(0, 2))
def test_each_value_is_whole_in_one_request_within_the_limit(mapped, max_gap, max_registers, refusals):
    plan = ReadPlan(mapped, max_gap, max_registers)
    for _ in range(refusals):
        for read in plan.reads():
            plan.refused(read, for_address=True)
    reads = plan.reads()
    assert all(read.count <= max_registers for read in reads)
    for signal in mapped:
        [read] = [read for read in reads if read.table is signal.table and signal.span in read.spans]
        assert read.address <= signal.span.start and signal.span.stop <= read.address + read.count
    assert reads[0].table is mapped[0].table and mapped[0].span in reads[0].spans


def test_a_read_that_keeps_failing_is_tried_ever_more_seldom():
    plan = ReadPlan([Signal("msb", address=0), Signal("msb", address=5)], max_gap=16, max_registers=125)
    tried = []
    for poll in range(1000):
        if len(plan.reads()) == 1:
            tried.append(poll)
            plan.unanswered(plan.reads()[0])
        plan.age()
    assert tried == [0, 1, 17, 273]
