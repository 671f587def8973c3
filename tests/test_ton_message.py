from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ton_core import (
    Address,
    Cell,
    InternalMessage,
    JettonTransferBody,
    NFTTransferBody,
    StateInit,
    TextCommentBody,
    begin_cell,
)

from sidecar.errors import RefusedError
from sidecar.ton_message import DEDUST_TON, DNS, JETTON, STONFI_TON, decode, encode

A, B, C = (Address((0, bytes([each]) * 32)) for each in (1, 2, 3))
NOTE = TextCommentBody("for the rent").serialize()
UNITS = st.integers(0, 2**120 - 1)


def opening(operation):
    return begin_cell().store_uint(operation, 32).store_uint(7, 64)


def jetton():
    return opening(JETTON).store_coins(5).store_address(B).store_address(C)


@given(UNITS, st.text(max_size=300), st.booleans())
def test_a_plain_transfer_is_read_as_it_was_written(value, text, bounce):
    found = decode(encode(A, value, TextCommentBody(text).serialize(), bounce))
    assert (found.kind, found.recipient, found.value, found.comment, found.bounce) == ("ton", A, value, text, bounce)


@given(UNITS)
def test_the_librarys_jetton_transfer_is_read(amount):
    body = JettonTransferBody(B, amount, response_address=C, forward_payload=NOTE, forward_amount=9).serialize()
    found = decode(encode(A, 50, body))
    assert (found.kind, found.destination, found.amount, found.recipient) == ("jetton", A, amount, B)
    assert (found.response, found.forward_amount, found.comment) == (C, 9, "for the rent")


def test_nfts_records_and_swaps_are_told_apart():
    nft = decode(encode(A, 1, NFTTransferBody(B, response_address=C).serialize()))
    assert (nft.kind, nft.recipient, nft.payload) == ("nft", B, None)
    record = decode(encode(A, 1, opening(DNS).store_uint(9, 256).store_ref(NOTE).end_cell()))
    assert (record.kind, record.record_key, record.record) == ("dns", 9, NOTE)
    swap = opening(STONFI_TON).store_coins(4).store_address(C).store_maybe_ref(NOTE).end_cell()
    assert ((found := decode(encode(A, 9, swap))).kind, found.amount, found.response) == ("stonfi", 4, C)
    found = decode(encode(A, 9, opening(DEDUST_TON).store_coins(4).store_cell(NOTE).end_cell()))
    assert (found.kind, found.amount, found.payload) == ("dedust", 4, NOTE)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (opening(0x595F07BC).store_coins(5), "not a known one"),  # burns jettons
        (jetton().store_maybe_ref(NOTE).store_coins(0).store_bit(0), "custom payload"),
        (jetton().store_bit(0).store_coins(0).store_maybe_ref(NOTE).store_bit(1), "follows its last field"),
        (opening(DNS).store_uint(9, 256).store_ref(NOTE).store_ref(NOTE), "follows its last field"),
        (opening(DNS).store_uint(9, 200), "does not sign"),
        (opening(JETTON).store_coins(5).store_address(None).store_address(C), "not an ordinary one"),
        (begin_cell().store_uint(0, 32).store_bytes(b"\xff"), "does not sign"),
    ],
)
def test_a_body_that_is_not_wholly_understood_is_refused(body, fault):
    with pytest.raises(RefusedError, match=fault):
        decode(encode(A, 1, body.end_cell()))


@pytest.mark.parametrize("more", [{"state_init": StateInit(code=NOTE, data=NOTE)}, {"bounced": True}, {"src": B}])
def test_a_message_with_more_than_an_address_an_amount_and_a_body_is_refused(more):
    with pytest.raises(RefusedError, match="holds more"):
        decode(b64encode(InternalMessage(dest=A, value=1, **more).serialize().to_boc()).decode())


def test_a_few_cells_that_stand_for_very_many_are_refused():
    cell = Cell.empty()
    for _ in range(5):
        cell = begin_cell().store_ref(cell).store_ref(cell).store_ref(cell).end_cell()
    with pytest.raises(RefusedError, match="too many"):
        decode(encode(A, 1, opening(DNS).store_uint(9, 256).store_ref(cell).end_cell()))


@given(st.binary(max_size=60))
def test_noise_is_refused(noise):
    with pytest.raises(RefusedError):
        decode(b64encode(noise).decode())
