// Labels each line of standard input with an exported model, and prints a line of JSON for each.
//
//   npm install --ignore-scripts
//   echo "Ich habe Angst vor dem Winter." | node classify.mjs path/to/model
import { readFile } from "node:fs/promises";
import path from "node:path";
import { createInterface } from "node:readline";

// onnxruntime reports usage to Microsoft unless this is set before it loads.
process.env.ORT_DISABLE_TELEMETRY ??= "1";
const { AutoModel, AutoTokenizer, Tensor } = await import("@huggingface/transformers");

if (process.argv.length !== 3) {
  console.error("Usage: node classify.mjs MODEL < sentences.txt");
  process.exit(2);
}
const folder = path.resolve(process.argv[2]);
const manifest = JSON.parse(await readFile(path.join(folder, "truegain.json"), "utf8"));
const tokenizer = await AutoTokenizer.from_pretrained(folder, { local_files_only: true });
const model = await AutoModel.from_pretrained(folder, { local_files_only: true });

const sum = (values) => values.reduce((total, value) => total + value, 0);

// A text that is too long for the encoder is read in equal parts, each between the two special tokens.
function* windows(text) {
  const ids = tokenizer.encode(text);
  const body = ids.slice(1, -1);
  const count = Math.max(1, Math.ceil(body.length / (manifest.max_length - 2)));
  const bound = (part) => Math.floor((body.length * part) / count);
  for (let part = 0; part < count; part++) {
    yield [ids[0], ...body.slice(bound(part), bound(part + 1)), ids.at(-1)];
  }
}

async function logits(text) {
  const rows = [];
  for (const ids of windows(text)) {
    const tensor = (values) => new Tensor("int64", values.map(BigInt), [1, values.length]);
    const output = await model({ input_ids: tensor(ids), attention_mask: tensor(ids.map(() => 1)) });
    rows.push(output.logits.data);
  }
  const pool = manifest.multi_label ? (column) => Math.max(...column) : (column) => sum(column) / rows.length;
  return manifest.labels.map((_, label) => pool(rows.map((row) => row[label])));
}

// The decision rule is part of the logits. Without its offsets, they give calibrated probabilities.
function answer(scores) {
  const best = scores.indexOf(Math.max(...scores));
  const odds = scores.map((score, label) => Math.exp(score - manifest.offsets[label]));
  const probability = (label) => odds[label] / (manifest.multi_label ? 1 + odds[label] : sum(odds));
  return {
    labels: manifest.labels.filter((_, label) => (manifest.multi_label ? scores[label] > 0 : label === best)),
    probabilities: Object.fromEntries(manifest.labels.map((name, label) => [name, probability(label)])),
  };
}

for await (const text of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  console.log(JSON.stringify({ text, ...answer(await logits(text)) }));
}
