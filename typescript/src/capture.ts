import { StringDecoder } from "node:string_decoder";

import { MAX_BYTES } from "./json";

/** Keeps the start of a stream, and tells a listener all of it, in whole characters. */
export class Capture {
  readonly #pieces: Buffer[] = [];
  readonly #decoder = new StringDecoder();
  #size = 0;

  constructor(private readonly listener?: (text: string) => void) {}

  get isTruncated(): boolean {
    return this.#size > MAX_BYTES;
  }

  add(bytes: Buffer): void {
    if (this.#size < MAX_BYTES) this.#pieces.push(bytes.subarray(0, MAX_BYTES - this.#size));
    this.#size += bytes.length;
    if (this.listener) this.#tell(this.#decoder.write(bytes));
  }

  finish(): Buffer {
    this.#tell(this.#decoder.end());
    return Buffer.concat(this.#pieces);
  }

  #tell(text: string): void {
    if (text !== "") this.listener?.(text);
  }
}
