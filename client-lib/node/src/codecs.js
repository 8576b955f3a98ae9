/** @import { Codec } from "../types/index.js" */

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** @type {(key: string, value: unknown) => unknown} */
function refuseEmptied(key, value) {
  const where = key && ` in ${JSON.stringify(key)}`;
  if (value instanceof Promise) throw new TypeError(`JSON cannot hold the Promise${where}; is an await missing?`);
  if (value instanceof Map || value instanceof Set) {
    throw new TypeError(`JSON cannot hold the ${value instanceof Map ? "Map" : "Set"}${where}; make it an object or an array`);
  }
  return value;
}

/** @type {Codec} */
export const json = {
  encode(value) {
    if (typeof value === "function" || typeof value === "symbol") throw new TypeError(`JSON cannot hold a ${typeof value}`);
    const encoded = JSON.stringify(value) ?? "";
    // A replacer is slow, and all that it looks for would have become {}.
    if (encoded.includes("{}")) JSON.stringify(value, refuseEmptied);
    return encoded;
  },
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
