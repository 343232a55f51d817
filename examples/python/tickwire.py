"""As much of libtickwire as the examples need, through ctypes.

A descriptor here declares its first members only, and is padded with zeros, which select the
defaults. A game's components are read through the schema's tables, so no code is generated.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from ctypes import (POINTER, Structure, byref, c_bool, c_char, c_char_p, c_double, c_int, c_size_t,
                    c_uint32, c_uint64, c_void_p)
from typing import Any

PADDING = ("padding", c_uint64 * 2048)
OK, ERR_CLOSED = 0, 9
NOTICE_TICK, NOTICE_EVENT = 2, 3
BOOL, INT, UINT, ENUM, FLOAT, ANGLE, QUAT, ENTITY, STRING = range(9)


class Error(Structure):
    _fields_ = [("message", c_char * 512)]


class Field(Structure):
    _fields_ = [("name", c_char_p), ("kind", c_int), ("flags", c_uint32), ("offset", c_uint32),
                ("size", c_uint32)]


class Type(Structure):
    _fields_ = [("name", c_char_p), ("durable_id", c_uint64), ("role", c_int), ("flags", c_uint32),
                ("size", c_uint32), ("align", c_uint32), ("defaults", c_void_p)]


class Event(Structure):
    _fields_ = [("type", c_uint32), ("value", c_void_p), ("tick", c_uint64), PADDING]


class Notice(Structure):
    _fields_ = [("kind", c_int), ("tick", c_uint64), ("complete", c_bool), ("event", Event)]


class QueryDesc(Structure):
    _fields_ = [("all", c_uint32 * 8), PADDING]


class EnetDesc(Structure):
    _fields_ = [("address", c_char_p), PADDING]


class ClientDesc(Structure):
    _fields_ = [("transport", c_void_p), ("schema", c_void_p), ("game_version", c_char_p),
                ("name", c_char_p), PADDING]


class ReplayDesc(Structure):
    _fields_ = [("path", c_char_p), PADDING]


CREATE = (c_int, c_void_p, POINTER(c_void_p), POINTER(Error))

# The result of each function, then its parameters.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "tw_now_ns": (c_uint64,),
    "tw_printable": (c_char_p, c_char_p, c_char_p, c_size_t),
    "tw_schema_find": (c_uint32, c_void_p, c_char_p),
    "tw_schema_type": (POINTER(Type), c_void_p, c_uint32),
    "tw_type_field": (POINTER(Field), POINTER(Type), c_char_p),
    "tw_world_schema": (c_void_p, c_void_p),
    "tw_entity_owner": (c_uint64, c_void_p, c_uint64),
    "tw_get": (c_void_p, c_void_p, c_uint64, c_uint32),
    "tw_query_create": (c_int, c_void_p, POINTER(QueryDesc), POINTER(c_void_p), POINTER(Error)),
    "tw_query_next": (c_bool, c_void_p),
    "tw_query_current": (c_uint64, c_void_p, POINTER(c_uint32)),
    "tw_query_destroy": (None, c_void_p),
    "tw_enet_connect": CREATE,
    "tw_transport_destroy": (None, c_void_p),
    "tw_client_create": CREATE,
    "tw_client_destroy": (None, c_void_p),
    "tw_client_update": (c_int, c_void_p, c_uint64, POINTER(Error)),
    "tw_client_poll": (c_bool, c_void_p, POINTER(Notice)),
    "tw_client_mirror": (c_void_p, c_void_p),
    "tw_client_player": (c_uint64, c_void_p),
    "tw_client_set_input": (c_int, c_void_p, c_uint32, c_void_p),
    "tw_replay_open": CREATE,
    "tw_replay_close": (None, c_void_p),
    "tw_replay_mirror": (c_void_p, c_void_p),
    "tw_replay_step": (c_int, c_void_p, POINTER(Error)),
}

lib = ctypes.CDLL(os.environ.get("TICKWIRE_LIBRARY",
                                 "tickwire.dll" if sys.platform == "win32" else "libtickwire.so.0"))
for function_name, (result_type, *parameter_types) in SIGNATURES.items():
    getattr(lib, function_name).restype = result_type
    getattr(lib, function_name).argtypes = parameter_types


class Failure(Exception):
    def __init__(self, result: int, message: str) -> None:
        super().__init__(message)
        self.result = result


def call(function: Any, *arguments: Any) -> None:
    """Calls a function whose last parameter is a tw_error."""
    error = Error()
    result = function(*arguments, byref(error))
    if result != OK:
        raise Failure(result, error.message.decode(errors="replace"))


def create(function: Any, *arguments: Any) -> c_void_p:
    """Calls a function that gives a new object."""
    made = c_void_p()
    call(function, *arguments, byref(made))
    return made


def printable(text: bytes) -> str:
    """A player's text, made safe for a terminal."""
    room = ctypes.create_string_buffer(4 * len(text) + 1)
    return str(lib.tw_printable(text, room, len(room)).decode())


def c_type_of(field: Field) -> Any:
    if field.kind == STRING:
        return c_char * field.size
    if field.kind == QUAT:
        return ctypes.c_float * 4
    if field.kind in (FLOAT, ANGLE):
        return c_double if field.size == 8 else ctypes.c_float
    return getattr(ctypes, f"c_{'int' if field.kind == INT else 'uint'}{8 * field.size}")


class Value:
    """A struct of one of the schema's types. Its keys are flat names, such as "at.x"."""

    def __init__(self, type_: Any, address: int | None = None) -> None:
        self.type = type_
        if address is None:
            defaults = ctypes.string_at(type_.contents.defaults, type_.contents.size)
            self.memory = ctypes.create_string_buffer(defaults)
            address = ctypes.addressof(self.memory)
        self.address = address

    def field(self, name: str) -> Any:
        field = lib.tw_type_field(self.type, name.encode())
        if not field:
            raise KeyError(name)
        return c_type_of(field.contents).from_address(self.address + field.contents.offset)

    def __getitem__(self, name: str) -> Any:
        field = self.field(name)
        return getattr(field, "value", field)

    def __setitem__(self, name: str, value: float) -> None:
        self.field(name).value = value


class World:
    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.schema = lib.tw_world_schema(handle)

    def type_id(self, name: str) -> int:
        found = int(lib.tw_schema_find(self.schema, name.encode()))
        if not found:
            raise Failure(0, f"this game has no type {name}")
        return found

    def value(self, type_id: int, address: int | None = None) -> Value:
        """The struct at an address, or a new one with the defaults."""
        return Value(lib.tw_schema_type(self.schema, type_id), address)

    def owner(self, entity: int) -> int:
        return int(lib.tw_entity_owner(self.handle, entity))

    def each(self, name: str, *others: str) -> Iterator[tuple[int, Value]]:
        """The entities that have all of these components, each with the first of them."""
        ids = [self.type_id(each) for each in (name, *others)]
        query = create(lib.tw_query_create, self.handle, QueryDesc((c_uint32 * 8)(*ids)))
        try:
            while lib.tw_query_next(query):
                entity = lib.tw_query_current(query, None)
                yield entity, self.value(ids[0], lib.tw_get(self.handle, entity, ids[0]))
        finally:
            lib.tw_query_destroy(query)
