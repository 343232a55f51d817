"""Lays out the structs of `tickwire-gen --json` as a binding generator would, and prints C that
asserts each size and offset against the generated header."""

import ctypes
import json
import sys

described = json.load(sys.stdin)
types = {"bool": ctypes.c_bool, "char": ctypes.c_char, "float": ctypes.c_float,
         "double": ctypes.c_double, "tw_entity": ctypes.c_uint64, "tw_vec2": ctypes.c_float * 2,
         "tw_vec3": ctypes.c_float * 3, "tw_quat": ctypes.c_float * 4}
for bits in 8, 16, 32, 64:
    for word in "int", "uint":
        types[f"{word}{bits}_t"] = getattr(ctypes, f"c_{word}{bits}")


def struct_of(fields):
    return type("struct", (ctypes.Structure,), {"_fields_": fields or [("unused", ctypes.c_char)]})


def type_of(member):
    made = types[member["c_type"]]
    for key in "string_size", "length":
        made = made * member[key] if key in member else made
    if "count_type" in member:
        return struct_of([("count", types[member["count_type"]]), ("items", made)])
    return made


for each in described["declarations"]:
    name = each["c_type"]
    if "id" in each:
        print(f'_Static_assert({name.upper()} == {each["id"]}, "id");')
    if each["kind"] == "tag":
        continue
    if each["kind"] == "enum":
        types[name] = types[f"uint{8 * each['size']}_t"]
    else:
        types[name] = struct_of([(member["name"], type_of(member)) for member in each["members"]])
        assert ctypes.alignment(types[name]) == each["align"], name
        assert len(bytes.fromhex(each["defaults"])) == each["size"], name
    assert ctypes.sizeof(types[name]) == each["size"], name
    print(f'_Static_assert(sizeof({name}) == {each["size"]}, "size");')
    for member in each.get("members", []):
        assert getattr(types[name], member["name"]).offset == member["offset"], member
        print(f'_Static_assert(offsetof({name}, {member["name"]}) == {member["offset"]}, "at");')
