// What client/arena/src/browser/main.c gives the page.

export interface Program {
  ccall(name: string, returns: null, types: string[], values: (string | number)[]): void;
  FS: { writeFile(path: string, bytes: Uint8Array, options: { canOwn: boolean }): void; unlink(path: string): void };
  description: { mirror: object };
  _page_release_keys(): void;
  _page_describe(): void;
}

export default function start(options: {
  canvas: HTMLCanvasElement;
  onEnded(title: string, message: string): void;
  onAbort(reason: unknown): void;
}): Promise<Program>;
