// Names, ids, payloads and errors are bytes, and stay so until they are shown.

const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** @param {string} text */
export const bytesOf = (text) => new TextEncoder().encode(text);

/** @param {number} byte */
const hex = (byte) => byte.toString(16).padStart(2, "0");

/** @param {Uint8Array} bytes */
const escaped = (bytes) => Array.from(bytes, (byte) => `\\x${hex(byte)}`).join("");

/**
 * Null unless the bytes are UTF-8.
 * @param {Uint8Array} bytes
 */
export function textOf(bytes) {
  try {
    return strict.decode(bytes);
  } catch {
    return null;
  }
}

/** @param {Uint8Array} bytes */
function mended(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; ) {
    const size = Math.max(Math.clz32(~bytes[at] << 24), 1);
    const letter = size === 1 && bytes[at] > 0x7f ? null : textOf(bytes.subarray(at, at + size));
    text += letter ?? escaped(bytes.subarray(at, at + 1));
    at += letter ? size : 1;
  }
  return text;
}

/**
 * As text, with \xNN for bytes that are not UTF-8 and for characters that would not be seen.
 * @param {Uint8Array} bytes
 * @param {boolean} [lines] whether to keep line breaks and tabs
 */
export function show(bytes, lines = false) {
  return (textOf(bytes) ?? mended(bytes)).replace(/[\p{Cc}\p{Bidi_Control}\ufeff]/gu, (letter) =>
    lines && "\r\n\t".includes(letter) ? letter : escaped(bytesOf(letter)),
  );
}

/**
 * As show(), with the spaces at either end escaped too.
 * @param {Uint8Array} bytes
 */
export const showName = (bytes) => show(bytes).replace(/^\s+|\s+$/g, (spaces) => escaped(bytesOf(spaces)));

/**
 * @param {string} text
 * @param {RegExp} escape whose one group is two hex digits
 */
function unescaped(text, escape) {
  const parts = text.split(escape);
  return Uint8Array.from(parts.flatMap((part, i) => (i % 2 ? parseInt(part, 16) : [...bytesOf(part)])));
}

/**
 * The reverse of show().
 * @param {string} text
 */
export const fromShown = (text) => unescaped(text, /\\x([0-9a-f]{2})/i);

/** @param {string} text */
export const fromUrl = (text) => unescaped(text, /%([0-9a-f]{2})/i);

/** @param {Uint8Array} bytes */
export const toUrl = (bytes) =>
  Array.from(bytes, (byte) => String.fromCharCode(byte))
    .join("")
    .replace(/[^\w.:@-]/g, (letter) => `%${hex(letter.charCodeAt(0))}`);

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const letters = row.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : "."));
    lines.push(`${at.toString(16).padStart(6, "0")}  ${row.map(hex).join(" ").padEnd(47)}  ${letters.join("")}`);
  }
  return lines.join("\n");
}

/**
 * Indents the text as it stands, since parsing would round long numbers. Null unless it is a JSON
 * object or array.
 * @param {Uint8Array} bytes
 */
export function indentedJson(bytes) {
  const text = textOf(bytes) ?? "";
  try {
    if (!(JSON.parse(text) instanceof Object)) return null;
  } catch {
    return null;
  }
  let depth = 0;
  const newLine = () => "\n" + "  ".repeat(Math.min(depth, 40));
  return text.replace(/"(?:[^"\\]|\\.)*"|\[\s*\]|\{\s*\}|[{}[\],:\s]/g, (token) => {
    if (token === "{" || token === "[") return (depth++, token + newLine());
    if (token === "}" || token === "]") return (depth--, newLine() + token);
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}
