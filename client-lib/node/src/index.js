export { bytes, json, text } from "./codecs.js";
export * from "./errors.js";
export { Queue } from "./queue.js";
export { Worker } from "./worker.js";
