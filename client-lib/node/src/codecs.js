/** @import { Codec } from "../types/index.js" */

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** @type {Codec} */
export const json = {
  encode: (value) => JSON.stringify(value) ?? "",
  decode: (data) => (data.length ? JSON.parse(utf8.decode(data)) : undefined),
};

/** @type {Codec} */
export const text = {
  encode(value) {
    if (typeof value !== "string") throw new TypeError(`the text codec takes a string, not ${typeof value}`);
    return value;
  },
  decode: (data) => utf8.decode(data),
};

/** @type {Codec} */
export const bytes = {
  encode(value) {
    if (!(value instanceof Uint8Array)) throw new TypeError(`the bytes codec takes a Buffer, not ${typeof value}`);
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  },
  decode: (data) => data,
};
