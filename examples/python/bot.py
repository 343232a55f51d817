"""Joins an arena server, and runs at the nearest fighter, firing."""

import argparse
import math
import sys
import time
from ctypes import byref, c_void_p

from tickwire import (NOTICE_EVENT, NOTICE_TICK, ClientDesc, EnetDesc, Failure, Notice, World, call,
                      create, lib)

Point = tuple[float, float]


def steer(client: c_void_p, world: World) -> Point | None:
    """Sets the input, and returns where the bot stands, if it has a body."""
    player = lib.tw_client_player(client)
    places = {entity: (body["at.x"], body["at.y"])
              for entity, body in world.each("Transform", "Health")}
    own = next((entity for entity in places if world.owner(entity) == player), None)
    if own is None:
        return None

    here = places.pop(own)
    target = min(places.values(), key=lambda place: math.dist(place, here), default=None)
    aim = math.atan2(target[1] - here[1], target[0] - here[0]) if target else time.monotonic()

    controls_id = world.type_id("Controls")
    controls = world.value(controls_id)
    controls["intent.move_x"] = round(math.cos(aim))
    controls["intent.move_y"] = round(math.sin(aim))
    controls["intent.aim"] = aim % math.tau
    controls["intent.rifle"] = target is not None
    lib.tw_client_set_input(client, controls_id, controls.address)
    return here


def play(client: c_void_p, ticks_to_play: int) -> None:
    ticks = hits = 0
    path: list[Point] = []
    notice = Notice()
    while ticks < ticks_to_play:
        call(lib.tw_client_update, client, lib.tw_now_ns())
        while lib.tw_client_poll(client, byref(notice)):
            if notice.kind == NOTICE_TICK:
                ticks += 1
                if here := steer(client, World(lib.tw_client_mirror(client))):
                    path.append(here)
            elif notice.kind == NOTICE_EVENT:
                hits += notice.event.type == World(lib.tw_client_mirror(client)).type_id("Hit")
        time.sleep(0.005)
    print(f"walked {sum(map(math.dist, path, path[1:])):.0f} units and hit {hits} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="HOST[:PORT]")
    parser.add_argument("--name", default="python")
    parser.add_argument("--ticks", type=int, default=600, help="how long to play")
    options = parser.parse_args()

    transport = client = None
    try:
        transport = create(lib.tw_enet_connect, byref(EnetDesc(options.address.encode())))
        # With no schema of its own, a client takes the server's.
        desc = ClientDesc(transport=transport, name=options.name.encode())
        client = create(lib.tw_client_create, byref(desc))
        play(client, options.ticks)
    except Failure as failure:
        sys.exit(f"bot.py: {failure}")
    finally:
        lib.tw_client_destroy(client)
        lib.tw_transport_destroy(transport)


if __name__ == "__main__":
    main()
