// What browsers have, and TypeScript 4.8 does not know of.
interface Inflater {
  readable: ReadableStream<Uint8Array>;
  writable: WritableStream<Uint8Array>;
}
interface CanvasRenderingContext2D {
  roundRect(x: number, y: number, width: number, height: number, radius: number): void;
}
declare var DecompressionStream: { new (format: "deflate"): Inflater };
