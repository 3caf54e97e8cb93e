function explore(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const [input, svg, found, suggestions] = ["input", "svg", ".found", ".suggestions"].map((s) => root.querySelector(s));
  const scale = (values, from, to) => {
    const low = Math.min(...values), span = Math.max(...values) - low || 1;
    return values.map((value) => from + ((to - from) * (value - low)) / span);
  };
  const xs = scale(data.x, 12, 588), ys = scale(data.y, 348, 12);
  const add = (name) => svg.appendChild(document.createElementNS(svg.namespaceURI, name));
  const set = (node, attributes) => Object.entries(attributes).forEach((pair) => node.setAttribute(...pair));
  const above = (values, i) => Math.floor((100 * values.filter((value) => value < values[i]).length) / values.length);

  // One path for all the points keeps a page of ten models quick.
  set(add("path"), { class: "points", d: xs.map((x, i) => `M${x.toFixed(1)} ${ys[i].toFixed(1)}h0`).join("") });
  const ring = add("circle"), label = add("text");

  function show(i) {
    set(ring, { cx: xs[i], cy: ys[i], r: 8 });
    set(label, { x: xs[i] + (xs[i] > 300 ? -13 : 13), y: Math.max(ys[i] + 6, 18), "text-anchor": xs[i] > 300 ? "end" : "start" });
    label.textContent = data.items[i];
    found.textContent = `${data.items[i]}: above ${above(data.x, i)}% of the words in ${data.x_label}, ` +
      `and above ${above(data.y, i)}% in ${data.y_label}.`;
  }

  function suggest(words) {
    suggestions.replaceChildren(...words.slice(0, 8).map((word) => {
      const button = Object.assign(document.createElement("button"), { textContent: word });
      button.onclick = () => show(data.items.indexOf(word));
      return button;
    }));
  }

  input.oninput = () => {
    const query = input.value.trim().toLowerCase();
    const place = (word) => word.toLowerCase().indexOf(query);
    const matches = query
      ? data.items.filter((word) => place(word) >= 0).sort((a, b) => place(a) - place(b) || a.length - b.length)
      : data.suggestions.filter((word) => data.items.includes(word));
    suggest(matches);
    if (matches.length) return show(data.items.indexOf(matches[0]));
    set(ring, { r: 0 });
    label.textContent = "";
    found.textContent = query && `None of the ${data.items.length} words matches “${input.value}”.`;
  };
  root.querySelector(".random").onclick = () => show(Math.floor(Math.random() * xs.length));
  svg.onclick = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distances = xs.map((x, i) => Math.hypot(x - at.x, ys[i] - at.y));
    show(distances.indexOf(Math.min(...distances)));
  };
  input.oninput();
}

document.querySelectorAll(".explorer").forEach(explore);
addEventListener("beforeprint", () => document.querySelectorAll(".model").forEach((model) => (model.open = true)));
