// What viewer.c gives the page. A call leaves its result in `answer`, or [message] if it returns 0.

export type Value = [type: string, fields: [name: string, text: string][]];
export type Entity = [id: string, kind: string, name: string, owner: number, ...at: number[]];
export type Info = [
  tickRate: number, firstTick: number, lastTick: number, truncated: number, axes: number,
  eventsLeftOut: number, typeNames: string[], players: [id: number, name: string][],
  ticksAndTypes: number[],
];

export interface Program {
  HEAPU8: Uint8Array;
  answer: unknown;
  _viewer_reserve(size: number): number;
  /** Answers Info. */
  _viewer_open(size: number): number;
  /** Answers Entity[]. */
  _viewer_show(tick: number): number;
  /** Answers Value[]. */
  _viewer_inspect(index: number, generation: number): void;
  /** Answers Value. */
  _viewer_event(index: number): void;
  _viewer_damaged(): number;
}

export default function start(): Promise<Program>;
