from emsd.service.log import Repeats, abridged


def test_a_fault_that_comes_and_goes_is_logged_three_times_an_hour():
    repeats = Repeats()
    remarks = [repeats.admit(f"msb: no reply in {now_s / 7:g} s", now_s) for now_s in range(0, 3601, 20)]
    assert [remark for remark in remarks if remark is not None] == [
        "",
        "",
        " (more of these are left out for up to an hour)",
        " (177 of these were left out)",
    ]
    assert repeats.admit("the disk is full", 100) == ""


def test_a_long_list_is_cut_short_and_says_so():
    assert abridged("abcde", ", ") == "a, b, c, d, e"
    assert abridged("abcdefgh", "; ") == "a; b; c; d; e; and 3 more"
