import asyncio
import contextlib
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_runner.channel import HEADER, LARGEST_FRAME, MOST_STREAMS, WINDOW, Channel, Kind, ProtocolError


async def echo(stream):
    while data := await stream.read():
        await stream.write(data)
    stream.end()


async def never_reads(_):
    await asyncio.Future()


@contextlib.asynccontextmanager
async def ends():
    pair = [await asyncio.open_unix_connection(sock=each) for each in socket.socketpair()]
    try:
        yield pair
    finally:
        for _, writer in pair:
            writer.close()


@contextlib.asynccontextmanager
async def joined(accept):
    async with ends() as (near, far):
        channels = [Channel(*near, never_reads, first_number=1), Channel(*far, accept, first_number=2)]
        running = [asyncio.create_task(each.run()) for each in channels]
        yield channels[0]
        for task in running:
            task.cancel()


@settings(max_examples=30)
@given(
    st.lists(st.lists(st.sampled_from([1, 999, LARGEST_FRAME + 1, WINDOW + 1]), max_size=4), max_size=5), st.randoms()
)
def test_streams_side_by_side_each_arrive_whole(plans, chance):
    async def through(channel, pieces):
        async def send():
            for piece in pieces:
                await stream.write(piece)
            stream.end()

        stream, received = channel.open(), bytearray()
        sending = asyncio.create_task(send())
        while data := await stream.read():
            received += data
        await sending
        assert received == b"".join(pieces)

    async def run():
        async with joined(echo) as channel:
            pieces = [[bytes([chance.randrange(256)]) * size for size in plan] for plan in plans]
            await asyncio.gather(*(through(channel, each) for each in pieces))

    asyncio.run(run())


async def test_a_reader_that_stalls_stops_its_sender_and_no_other_stream():
    handlers = iter([never_reads, echo])
    async with joined(lambda stream: next(handlers)(stream)) as channel:
        stalled = asyncio.create_task(channel.open().write(bytes(2 * WINDOW)))
        await (other := channel.open()).write(b"ping")
        assert await other.read() == b"ping" and not stalled.done()
        stalled.cancel()


async def fed(frames):
    async with ends() as (near, (_, hostile)):
        channel = Channel(*near, never_reads, first_number=1)
        hostile.write(frames)
        hostile.write_eof()
        await channel.run()
        return channel


@pytest.mark.parametrize(
    "frames",
    [
        HEADER.pack(2, 99, 0),
        HEADER.pack(2, Kind.DATA, 2**32 - 1),
        HEADER.pack(1, Kind.OPEN, 0),
        HEADER.pack(2, Kind.OPEN, 0) * 2,
        HEADER.pack(2, Kind.OPEN, 0) + HEADER.pack(2, Kind.CREDIT, 1),
        HEADER.pack(2, Kind.OPEN, 0) + (HEADER.pack(2, Kind.DATA, LARGEST_FRAME) + bytes(LARGEST_FRAME)) * 5,
    ],
    ids=["kind", "size", "our number", "twice", "credit", "window"],
)
async def test_a_frame_that_breaks_the_rules_ends_the_channel(frames):
    with pytest.raises(ProtocolError):
        await fed(frames)


async def test_only_so_many_streams_open():
    channel = await fed(b"".join(HEADER.pack(number, Kind.OPEN, 0) for number in range(2, 2000, 2)))
    assert len(channel.streams) == MOST_STREAMS


@given(
    st.lists(st.builds(HEADER.pack, st.integers(0, 4), st.integers(0, 6), st.integers(0, 20)) | st.binary(max_size=20))
)
def test_any_bytes_end_in_a_clean_close_or_a_protocol_error(frames):
    with contextlib.suppress(ProtocolError):
        assert len(asyncio.run(fed(b"".join(frames))).streams) <= MOST_STREAMS
