// What torchvision, Pillow, MONAI and transformers make of some inputs. tests/files/make_references.py has recorded it.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { inCheckout } from "./helpers.mjs";

const TYPES = { uint8: Uint8Array, int16: Int16Array, float32: Float32Array };

export const recorded = (name) =>
  JSON.parse(gunzipSync(readFileSync(inCheckout(`tests/files/${name}.json.gz`))), (_, value) =>
    value?.dtype
      ? { ...value, data: new TYPES[value.dtype](Uint8Array.from(Buffer.from(value.data, "base64")).buffer) }
      : value,
  );

export const REFERENCES = recorded("references");

export const distance = (these, those) =>
  these.length === those.length
    ? these.reduce((most, value, at) => Math.max(most, Math.abs(value - those[at])), 0)
    : Infinity;
