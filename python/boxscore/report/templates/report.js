for (const table of document.querySelectorAll("table.sortable")) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    const text = (row) => row.cells[column].textContent;
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    const compare = header.classList.contains("text")
      ? (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true })
      : (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b));
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.ariaSort = sign > 0 ? "ascending" : "descending";
  }));
}

for (const slider of document.querySelectorAll(".slider")) {
  const { stops, start, images, series } = JSON.parse(slider.querySelector("script").textContent);
  const [select, input, output] = slider.querySelectorAll("select, input, output");
  series.forEach(({ name }, number) => select.add(new Option(name, number)));
  input.max = stops.length - 1;
  input.value = start;
  const share = (part, whole) => (whole ? (part / whole).toFixed(3) : "n/a");
  const show = () => {
    const { objects, tp: { [input.value]: tp }, fp: { [input.value]: fp } } = series[select.value];
    output.textContent =
      `At threshold ${stops[input.value]} it finds ${tp.toLocaleString("en")} of ` +
      `${objects.toLocaleString("en")} objects, with ${share(fp, images)} false alarms an image ` +
      `(precision ${share(tp, tp + fp)}, recall ${share(tp, objects)}).`;
  };
  slider.addEventListener("input", show);
  show();
}
