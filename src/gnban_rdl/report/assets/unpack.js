// Reads what packing.py and sheet.py wrote. A run or a block of charts is unpacked when it is first shown.

const data = JSON.parse(document.getElementById("data").textContent);

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function floats(planes, size) {
  const count = planes.length / size;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < size; plane++) {
    for (let i = 0; i < count; i++) bytes[size * i + plane] = planes[plane * count + i];
  }
  return new (size === 8 ? Float64Array : Float32Array)(bytes.buffer);
}

async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpack));
  if (value.$json) return JSON.parse(new TextDecoder().decode(await inflate(value.$json)));
  if (value.$floats) return floats(await inflate(value.$floats), value.bytes);
  const entries = Object.entries(value).map(async ([key, item]) => [key, await unpack(item)]);
  return Object.fromEntries(await Promise.all(entries));
}

// The table of the series, or of the groups.
class Sheet {
  #opened = [];

  static async open({ blocks, ...table }) {
    return Object.assign(new Sheet(), await unpack(table), { blocks });
  }

  label(column, row) {
    const { names, codes } = this.labels[this.columns.indexOf(column)];
    return names[codes[row]];
  }

  text(name, row) {
    return this.texts[name].names[this.texts[name].codes[row]];
  }

  // `pairs` are [column, label].
  has(pairs, row) {
    return pairs.every(([column, label]) => this.columns.includes(column) && this.label(column, row) === label);
  }

  // A row's sentence, its causes in words and the arrays of its charts; null where the page had no room for them.
  async detail(row) {
    const index = Math.floor(row / this.block);
    if (index >= this.blocks.length) return null;
    const { words, values } = await (this.#opened[index] ??= unpack(this.blocks[index]));
    const [sentence, causes] = words[row % this.block];
    let at = (row % this.block) * (values.length / words.length);
    const arrays = this.layout.map(([name, width]) => [name, Array.from(values.subarray(at, (at += width)))]);
    return { sentence, causes, arrays: Object.fromEntries(arrays) };
  }
}

// The forecast on show: one model at one origin.
let run, context, series, groups;

async function openRun(chosen) {
  chosen.sheets ??= Promise.all([chosen.series, chosen.groups].map((sheet) => sheet && Sheet.open(sheet)));
  [series, groups] = await chosen.sheets;
  [run, context] = [chosen, chosen.context];
}
