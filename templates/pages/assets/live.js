// Keeps a page up to date by fetching it again and changing only what differs,
// so that focus, selection, scrolling and open folds stay as the reader left
// them. Pages work without it.

const main = document.querySelector("main");
const offline = document.getElementById("link");

// The fields that the reader has changed. They stay as they are, and so does the one in use.
const edited = new WeakSet();
main.addEventListener("input", (event) => edited.add(event.target));
const isReaders = (node) => edited.has(node) || (node === document.activeElement && node.matches("input, select, textarea"));

// update makes node look like model, which it may take apart.
function update(node, model) {
  if (node.isEqualNode(model) || isReaders(node)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  updateChildren(node, model);
}

// updateChildren pairs children by id where they have one, and else in order.
function updateChildren(parent, model) {
  let next = parent.firstChild;
  const dropUntil = (end) => {
    while (next !== end) {
      const gone = next;
      next = next.nextSibling;
      // What the reader has written stays, and can still be sent.
      if (!gone.querySelector?.("textarea")?.value) gone.remove();
    }
  };
  for (const wanted of [...model.childNodes]) {
    let match = next;
    while (wanted.id && match && match.id !== wanted.id) match = match.nextSibling;
    if (match && match.nodeName === wanted.nodeName && match.id === wanted.id) {
      dropUntil(match);
      next = match.nextSibling;
      update(match, wanted);
    } else {
      parent.insertBefore(wanted, next);
    }
  }
  dropUntil(null);
}

async function refresh() {
  const response = await fetch(location.href, {
    headers: main.dataset.version ? { "If-None-Match": main.dataset.version } : {},
    signal: AbortSignal.timeout(30_000),
  });
  if (response.status === 304) return;
  if (response.redirected || response.status === 404) return location.reload(); // the session or the access has ended
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  update(main, page.querySelector("main"));
  document.title = page.title;
}

async function follow() {
  const began = performance.now();
  if (!document.hidden) offline.hidden = await refresh().then(() => true, () => false);
  // A slow server is asked less often.
  const pause = Math.min(3 * (performance.now() - began), 15_000);
  setTimeout(follow, Math.max(main.dataset.every * 1000, pause));
}

// reveal opens the fold that a link within the page points at.
function reveal(hash) {
  const fold = document.getElementById(hash.slice(1));
  if (fold instanceof HTMLDetailsElement) fold.open = true;
}

main.addEventListener("click", (event) => reveal(event.target.closest("a[href^='#']")?.hash ?? ""));
reveal(location.hash);
setTimeout(follow, main.dataset.every * 1000);
