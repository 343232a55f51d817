"""Plays a recording of arena, and prints each fighter's last score."""

import argparse
import os
import sys
from ctypes import byref, c_void_p

from tickwire import ERR_CLOSED, Failure, ReplayDesc, World, call, create, lib, printable


def step(replay: c_void_p) -> bool:
    try:
        call(lib.tw_replay_step, replay)
    except Failure as failure:
        if failure.result != ERR_CLOSED:
            raise
        return False
    return True


def report(replay: c_void_p) -> None:
    world = World(lib.tw_replay_mirror(replay))
    scores: dict[bytes, tuple[int, int]] = {}
    ticks = 0
    while step(replay):
        ticks += 1
        for _, profile in world.each("Profile"):
            scores[profile["name"]] = profile["kills"], profile["deaths"]

    print(f"{ticks} ticks")
    for name, (kills, deaths) in sorted(scores.items(), key=lambda item: -item[1][0]):
        print(f"{printable(name)}: {kills} kills, {deaths} deaths")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    path = os.fsencode(parser.parse_args().recording)

    replay = None
    try:
        replay = create(lib.tw_replay_open, byref(ReplayDesc(path)))
        report(replay)
    except Failure as failure:
        sys.exit(f"scores.py: {failure}")
    finally:
        lib.tw_replay_close(replay)


if __name__ == "__main__":
    main()
