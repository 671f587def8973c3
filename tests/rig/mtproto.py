"""MTProto 2.0 over TCP, the server's side. It decodes requests with Telethon's own schema."""

import asyncio
import contextlib
import hashlib
import inspect
import itertools
import os
import struct
import time
import zlib

from telethon import types
from telethon.crypto import AES, AuthKey
from telethon.extensions import BinaryReader
from telethon.tl.core import GzipPacked, MessageContainer

from .key_exchange import Exchange

RPC_RESULT, VECTOR, TRUE, FALSE = 0xF35C6D01, 0x1CB5C415, 0x997275B5, 0xBC799737


class RpcError(Exception):
    """`RpcError(420, "FLOOD_WAIT_30")`."""


class HangUpError(Exception):
    """Ends the connection without an answer."""


def serialised(value):
    if isinstance(value, bool):
        return struct.pack("<I", TRUE if value else FALSE)
    if isinstance(value, list):
        return struct.pack("<Ii", VECTOR, len(value)) + b"".join(map(serialised, value))
    return bytes(value)  # raw bytes too, for a vector of numbers


def _cipher(key, message_key, offset):
    first = hashlib.sha256(message_key + key[offset : offset + 36]).digest()
    second = hashlib.sha256(key[offset + 40 : offset + 76] + message_key).digest()
    return first[:8] + second[8:24] + first[24:], second[:8] + first[8:24] + second[24:]


class Link:
    """One client's connection."""

    def __init__(self, writer):
        self.writer, self.key, self.session = writer, b"", b""
        self._packets, self._last, self.exchange = itertools.count(), 0, None

    def frame(self, payload):
        packet = struct.pack("<ii", len(payload) + 12, next(self._packets)) + payload
        self.writer.write(packet + struct.pack("<I", zlib.crc32(packet)))

    def message_id(self):
        self._last = max(self._last + 4, int(time.time() * 2**32) // 4 * 4 + 1)
        return self._last

    def send(self, body):
        plain = self.session + struct.pack("<qii", self.message_id(), 1, len(body)) + body
        plain += os.urandom(12 + -(len(plain) + 12) % 16)
        message_key = hashlib.sha256(self.key[96:128] + plain).digest()[8:24]
        sealed = AES.encrypt_ige(plain, *_cipher(self.key, message_key, 8))
        self.frame(struct.pack("<Q", AuthKey(self.key).key_id) + message_key + sealed)


class Server:
    """`answer(request, link)` returns a result, or an awaitable of one, or raises `RpcError`."""

    def __init__(self, answer):
        self.keys, self.links, self.faults = {}, [], []
        self._answer, self._tasks = answer, set()

    def new_key(self, key=None):
        key = key or os.urandom(256)
        self.keys[struct.pack("<Q", AuthKey(key).key_id)] = key
        return key

    @contextlib.asynccontextmanager
    async def serving(self):
        server = self.listener = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        try:
            yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            server.close()
            self.hang_up()

    def hang_up(self):
        for link in self.links:
            link.writer.close()

    async def _serve(self, reader, writer):
        self.links.append(link := Link(writer))
        with contextlib.closing(writer), contextlib.suppress(EOFError, ConnectionError):
            while True:
                length, _ = struct.unpack("<ii", head := await reader.readexactly(8))
                packet = await reader.readexactly(length - 8)
                assert struct.unpack("<I", packet[-4:])[0] == zlib.crc32(head + packet[:-4])
                self._receive(link, packet[:-4])
        self.links.remove(link)

    def _receive(self, link, packet):
        if packet[:8] == bytes(8):
            link.exchange = link.exchange or Exchange(self.new_key)
            body = bytes(link.exchange.answer(BinaryReader(packet[20:]).tgread_object()))
            return link.frame(struct.pack("<qqi", 0, link.message_id(), len(body)) + body)
        if packet[:8] not in self.keys:
            return link.frame(struct.pack("<i", -404))
        link.key, message_key = self.keys[packet[:8]], packet[8:24]
        plain = AES.decrypt_ige(packet[24:], *_cipher(link.key, message_key, 0))
        assert hashlib.sha256(link.key[88:120] + plain).digest()[8:24] == message_key
        link.session = plain[:16]
        return self._take(link, struct.unpack("<q", plain[16:24])[0], BinaryReader(plain[32:]).tgread_object())

    def _take(self, link, number, request):
        if isinstance(request, MessageContainer):
            for each in request.messages:
                self._take(link, each.msg_id, each.obj)
        elif isinstance(request, GzipPacked):
            self._take(link, number, BinaryReader(request.data).tgread_object())
        elif hasattr(request, "ping_id"):
            link.send(bytes(types.Pong(number, request.ping_id)))
        elif not isinstance(request, types.MsgsAck):
            self._tasks.add(task := asyncio.create_task(self._reply(link, number, request)))
            task.add_done_callback(self._tasks.discard)

    async def _reply(self, link, number, request):
        while hasattr(getattr(request, "query", None), "CONSTRUCTOR_ID"):  # invokeWithLayer and its like
            request = request.query
        try:
            result = self._answer(request, link)
            body = serialised(await result if inspect.isawaitable(result) else result)
        except HangUpError:
            return link.writer.close()
        except RpcError as error:
            body = bytes(types.RpcError(*error.args))
        except Exception as error:
            self.faults.append(f"{type(request).__name__}: {error!r}")
            body = bytes(types.RpcError(400, "STAND_IN_FAILED"))
        if not link.writer.is_closing():
            link.send(struct.pack("<Iq", RPC_RESULT, number) + body)
        return None
