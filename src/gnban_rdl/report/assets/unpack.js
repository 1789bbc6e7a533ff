// Reads what packing.py wrote.

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function floats(planes) {
  const count = planes.length / 4;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < 4; plane++) {
    for (let i = 0; i < count; i++) bytes[4 * i + plane] = planes[plane * count + i];
  }
  return new Float32Array(bytes.buffer);
}

// A packed matrix becomes a function from a row's number to that row.
async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpack));
  if (typeof value.$json === "string") return JSON.parse(new TextDecoder().decode(await inflate(value.$json)));
  if (typeof value.$floats === "string") {
    const values = floats(await inflate(value.$floats));
    return value.width === null
      ? values
      : (row) => Array.from(values.subarray(row * value.width, (row + 1) * value.width));
  }
  const entries = Object.entries(value).map(async ([key, item]) => [key, await unpack(item)]);
  return Object.fromEntries(await Promise.all(entries));
}

const data = await unpack(JSON.parse(document.getElementById("data").textContent));
const { context, table, views } = data;

// The table and the cubes keep their labels alike.
function labelOf(holder, column, row) {
  const { names, codes } = holder.labels[holder.columns.indexOf(column)];
  return names[codes[row]];
}
