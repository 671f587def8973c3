"""The parity page says what the action table does."""

from benchmarks.account_parity import DECLARED, PAGE, TLGR, page


def test_the_page_is_up_to_date():
    assert PAGE.read_text() == page(), "Run python -m benchmarks.account_parity"


def test_no_action_claims_an_operation_that_tlgr_lacks():
    assert not {name for each in DECLARED.values() for name in each.surfaces["tlgr"]} - set(TLGR)
