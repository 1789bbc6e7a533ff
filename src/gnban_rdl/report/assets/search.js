// Finds series by their labels, whatever the case, accents and punctuation between the words.

const wordsOf = (text) =>
  present(
    text
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .split(/[\s,;=·]+/),
  );
const padded = (text) => ` ${wordsOf(text).join(" ")} `;
const ID_WEIGHT = 2;

// Gives a row's rank: -1 unless every word occurs in its labels, and then higher for each label that is typed whole.
function searcher(sheet, query) {
  const [words, phrase] = [wordsOf(query), padded(query)];
  if (!words.length) return () => 0;
  sheet.searched ??= sheet.labels.map(({ names }, i) =>
    names.map((name) => [padded(`${sheet.columns[i]} ${name}`), padded(name)]),
  );
  const occurs = (word, [named, bare]) => bare.includes(word) || named.includes(` ${word} `);
  const hits = words.map((word) => sheet.searched.map((names) => names.map((forms) => occurs(word, forms))));
  const ranks = sheet.searched.map((names, i) => {
    const weight = context.ids.includes(sheet.columns[i]) ? ID_WEIGHT : 1;
    return names.map(
      (forms) => weight * wordsOf(forms.find((form) => form.trim() && phrase.includes(form)) ?? "").length,
    );
  });
  const own = (perLabel, row) => perLabel.map((values, i) => values[sheet.labels[i].codes[row]]);
  return (row) =>
    hits.every((found) => own(found, row).includes(true)) ? own(ranks, row).reduce((sum, rank) => sum + rank, 0) : -1;
}
