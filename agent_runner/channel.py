"""Many byte streams, with back-pressure, over one pipe. Both ends of a sandbox's link run this.

A frame is a header (stream id, kind, size) and, for DATA, `size` bytes. A sender may have WINDOW
bytes unread at the other end; CREDIT frames hand the room back as they are read. The relay's peer
is hostile, so whatever breaks these rules ends the channel, and no frame makes memory grow.
"""

import asyncio
import contextlib
import itertools
import struct
from collections.abc import Awaitable, Callable
from enum import IntEnum

HEADER = struct.Struct("!IBI")
LARGEST_FRAME, WINDOW, MOST_STREAMS = 256 << 10, 1 << 20, 64
LARGEST_BACKLOG = 2 * MOST_STREAMS * WINDOW


class Kind(IntEnum):
    OPEN = 1
    DATA = 2
    END = 3  # no more data from the sender, which still reads
    CLOSE = 4  # the sender is gone
    CREDIT = 5


class ProtocolError(Exception):
    """The other end broke the rules."""


class Stream:
    def __init__(self, channel: "Channel", number: int) -> None:
        self._channel, self._number = channel, number
        self._unread = bytearray()
        self._owed = 0  # read here, but not yet credited to the sender
        self._room = WINDOW
        self._ended = self._gone = False
        self._readable, self._writable = asyncio.Event(), asyncio.Event()

    @property
    def over(self) -> bool:
        """Nothing more will come than is here already."""
        return self._ended or self._gone

    async def read(self) -> bytes:
        """Some bytes, or none once the other end has said that there are no more."""
        while not (self._unread or self._ended):
            if self._gone:
                raise ConnectionResetError("the stream was closed")
            self._readable.clear()
            await self._readable.wait()
        data = bytes(self._unread)
        self._unread.clear()
        self._owed += len(data)
        if self._owed >= WINDOW // 4:
            self._channel.send(self._number, Kind.CREDIT, self._owed)
            self._owed = 0
        return data

    async def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            while not (self._room or self._gone):
                self._writable.clear()
                await self._writable.wait()
            if self._gone:
                raise ConnectionResetError("the stream was closed")
            size = min(len(rest), self._room, LARGEST_FRAME)
            self._room -= size
            self._channel.send(self._number, Kind.DATA, size, rest[:size])
            rest = rest[size:]

    def end(self) -> None:
        self._channel.send(self._number, Kind.END)

    def close(self) -> None:
        if self._channel.streams.pop(self._number, None):
            self._channel.send(self._number, Kind.CLOSE)
        self.receive(Kind.CLOSE, 0, b"")

    def receive(self, kind: int, size: int, data: bytes) -> None:
        match kind:
            case Kind.DATA if len(self._unread) + self._owed + size <= WINDOW:
                self._unread += data
            case Kind.CREDIT if self._room + size <= WINDOW:
                self._room += size
            case Kind.END:
                self._ended = True
            case Kind.CLOSE:
                self._gone = True
            case _:
                raise ProtocolError("a stream went past its window")
        self._readable.set()
        self._writable.set()


class Channel:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        accept: Callable[[Stream], Awaitable[None]],
        first_number: int,
    ) -> None:
        """One end numbers its streams 1, 3, 5 and the other 2, 4, 6."""
        self.streams: dict[int, Stream] = {}
        self._reader, self._writer, self._accept = reader, writer, accept
        self._numbers, self._own_parity = itertools.count(first_number, 2), first_number % 2
        self._serving: set[asyncio.Task[None]] = set()
        self._over = False

    def open(self) -> Stream:
        if self._over:
            raise ConnectionResetError("the channel was closed")
        number = next(self._numbers)
        self.streams[number] = Stream(self, number)
        self.send(number, Kind.OPEN)
        return self.streams[number]

    def send(self, number: int, kind: Kind, size: int = 0, data: bytes | memoryview = b"") -> None:
        if not self._writer.is_closing():
            self._writer.write(HEADER.pack(number, kind, size) + data)

    async def run(self) -> None:
        """Returns when the pipe closes."""
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
                for count in itertools.count(1):
                    await self._receive()
                    if count % 64 == 0:  # a flood of frames must not hold up the rest of the process
                        await asyncio.sleep(0)
        finally:
            self._over = True
            for stream in self.streams.values():
                stream.receive(Kind.CLOSE, 0, b"")
            for task in self._serving:
                task.cancel()

    async def _receive(self) -> None:
        number, kind, size = HEADER.unpack(await self._reader.readexactly(HEADER.size))
        if not Kind.OPEN <= kind <= Kind.CREDIT or (kind == Kind.DATA and size > LARGEST_FRAME):
            raise ProtocolError("a frame of unknown kind or too large a size")
        if not self._writer.is_closing() and self._writer.transport.get_write_buffer_size() > LARGEST_BACKLOG:
            raise ProtocolError("the other end does not read")
        data = await self._reader.readexactly(size) if kind == Kind.DATA else b""
        if kind == Kind.OPEN:
            self._opened(number)
        elif stream := self.streams.get(number):  # else it was closed here while this frame travelled
            stream.receive(kind, size, data)

    def _opened(self, number: int) -> None:
        if number % 2 == self._own_parity or number in self.streams:
            raise ProtocolError("a stream was opened under a number that is taken")
        if len(self._serving) >= MOST_STREAMS:
            self.send(number, Kind.CLOSE)
            return
        self.streams[number] = Stream(self, number)
        task = asyncio.create_task(self._serve(self.streams[number]))
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)

    async def _serve(self, stream: Stream) -> None:
        with contextlib.closing(stream), contextlib.suppress(ConnectionError):
            await self._accept(stream)


async def splice(stream: Stream, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Joins a stream to a socket until both directions have ended, or either breaks."""

    async def to_socket() -> None:
        while (data := await stream.read()) and not writer.is_closing():
            writer.write(data)
            await writer.drain()
        if not writer.is_closing():
            writer.write_eof()

    async def to_stream() -> None:
        while data := await reader.read(LARGEST_FRAME):
            await stream.write(data)
        stream.end()

    sending = asyncio.create_task(to_stream())
    try:
        with contextlib.suppress(OSError):
            await to_socket()
            await sending
    finally:
        sending.cancel()
        await asyncio.gather(sending, return_exceptions=True)
        writer.close()
