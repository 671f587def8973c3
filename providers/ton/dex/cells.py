"""The cells of a swap, as the exchanges' contracts read them. Pure. An asset is its master, or none for TON."""

from collections.abc import Sequence

from ton_core import Address, Builder, Cell, Slice

from sidecar.ton_message import DEDUST_TON, JETTON, STONFI_TON

STONFI_SWAP, DEDUST_JETTON = 0x6664DE2A, 0xE3A0D482
# A swap is read, built again with this wallet in every role, and compared. So no field can go unchecked.
NOT_OURS = "This swap pays, refunds or rewards somebody else than this wallet, or carries more than a swap."
Step = tuple[Address, int]  # a pool, and the least that it must give


def jetton_in(units: int, to: Address, us: Address, gas: int, swap: Cell) -> Cell:
    start = _op(JETTON).store_uint(0, 64).store_coins(units).store_address(to).store_address(us)
    return start.store_maybe_ref(None).store_coins(gas).store_maybe_ref(swap).end_cell()


def stonfi_swap(wanted_wallet: Address, least: int, us: Address, deadline: int) -> Cell:
    terms = Builder().store_coins(least).store_address(us)
    terms.store_uint(0, 10)  # no gas and no payload, on success or on refund
    terms.store_uint(10, 16).store_address(None)  # the SDK's referral fee, which nobody gets without an address
    start = _op(STONFI_SWAP).store_address(wanted_wallet).store_address(us).store_address(us)
    return start.store_uint(deadline, 64).store_ref(terms.end_cell()).end_cell()


def stonfi_ton_in(units: int, us: Address, swap: Cell) -> Cell:
    return _op(STONFI_TON).store_uint(0, 64).store_coins(units).store_address(us).store_maybe_ref(swap).end_cell()


def dedust_swap(steps: Sequence[Step], us: Address | None, deadline: int, nanotons: int | None = None) -> Cell:
    """With `nanotons` it is a message to the TON vault. Without, it is the payload of a jetton transfer."""
    start = _op(DEDUST_JETTON) if nanotons is None else _op(DEDUST_TON).store_uint(0, 64).store_coins(nanotons)
    terms = Builder().store_uint(deadline, 32).store_address(us).store_uint(0, 4)  # no referral and no payloads
    return start.store_cell(_steps(steps)).store_ref(terms.end_cell()).end_cell()


def dedust_steps(source: Slice) -> list[Step]:
    step = (address_in(source), source.skip_bits(1).load_coins())
    return [step, *(dedust_steps(onward.begin_parse()) if (onward := source.load_maybe_ref()) else [])]


def dedust_asset(master: Address | None) -> Slice:
    if not master:
        return Builder().store_uint(0, 4).to_slice()
    return Builder().store_uint(1, 4).store_int(master.wc, 8).store_bytes(master.hash_part).to_slice()


def dedust_master(asset: Cell) -> Address | None:
    source = asset.begin_parse()
    return Address((source.load_int(8), source.load_bytes(32))) if source.load_uint(4) else None


def address_in(source: Slice) -> Address:
    if not isinstance(found := source.load_address(), Address):
        raise ValueError("no address")
    return Address(found)  # drops an anycast prefix, so a message that has one differs from ours


def _steps(steps: Sequence[Step]) -> Cell:
    (pool, least), *onward = steps
    step = Builder().store_address(pool).store_bit(0).store_coins(least)
    return step.store_maybe_ref(_steps(onward) if onward else None).end_cell()


def _op(code: int) -> Builder:
    return Builder().store_uint(code, 32)
