// Applying the server's patches to a growing reply (see streaming.py). Nodes are changed in
// place, so that a selection inside them survives.

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return [...template.content.childNodes];
}

function morphText(node, text) {
  let same = text.startsWith(node.data) ? node.length : 0;
  while (same < node.length && node.data[same] === text[same]) same++;
  if (same < node.length || same < text.length)
    node.replaceData(same, node.length - same, text.slice(same));
}

function morph(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE && wanted.nodeType === Node.TEXT_NODE)
    morphText(node, wanted.data);
  else if (node.cloneNode().isEqualNode(wanted.cloneNode()))
    morphFrom(node, 0, [...wanted.childNodes]);
  else node.replaceWith(wanted);
}

function morphFrom(parent, start, wanted) {
  let node = parent.childNodes[start];
  for (const next of wanted) {
    const following = node?.nextSibling;
    if (node) morph(node, next);
    else parent.append(next);
    node = following;
  }
  while (node) {
    const following = node.nextSibling;
    node.remove();
    node = following;
  }
}

export function applyPatch(body, { blocks, html = "", rows, rows_html = "" }) {
  if (rows !== undefined) {
    const open = body.childNodes[blocks - 1];
    morphFrom(open.matches(".rows") ? open : open.querySelector(".rows"), rows, parse(rows_html));
  }
  morphFrom(body, blocks, parse(html));
}
