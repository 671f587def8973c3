"""The owner's Telegram accounts, on Telethon.

Holds: each account's MTProto key, in memory. The vault stores it, and is the only way to Telegram.
Never: reads or writes a chat of the relay's bot, BotFather's, or one that brings login codes.
"""
