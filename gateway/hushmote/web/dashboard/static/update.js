// Brings a page up to date without taking anything from under the pointer or the keyboard.
// Only what differs is changed, so typed text, selections and open lists outlast a refresh.

const DISTRUST_MS = 1000;
let pointer = [-1, -1];
let shifted = { at: pointer, untilMs: 0 }; // where something else has just come under the pointer

const under = (selector) => document.elementFromPoint(...pointer)?.closest(selector);
const keyOf = (node) => node.dataset?.key;
const subject = (form) => [...form.querySelectorAll("[type=hidden]")].map((each) => each.value).join("\n");

// Runs a change of the page. The row under the pointer stays where it is, and the focus stays on its row.
export function steadily(change) {
  const [row, target, focused] = [under("[data-key]"), under("a, button"), document.activeElement];
  const [top, address] = [row?.getBoundingClientRect().top, target?.href];
  const focusedRow = focused.closest("[data-key]");
  const heirs = [focused, focusedRow, focusedRow?.nextElementSibling, focusedRow?.previousElementSibling];
  change();
  if (row?.isConnected) scrollBy(0, row.getBoundingClientRect().top - top);
  if (under("a, button") !== target || target?.href !== address) shifted = { at: pointer, untilMs: performance.now() + DISTRUST_MS };
  if (document.activeElement !== focused) {
    // A row, and never its button, so that a second Enter does nothing.
    const heir = heirs.find((each) => each?.isConnected && each.checkVisibility?.() !== false) ?? document.querySelector("main");
    if (heir !== focused) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }
}

// Gives the node that now stands for `fresh`.
export function update(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old.nodeName !== fresh.nodeName || (old.nodeName === "FORM" && subject(old) !== subject(fresh))) return fresh;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!["open", "tabindex"].includes(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  updateChildren(old, fresh);
  return old;
}

function updateChildren(old, fresh) {
  const olds = [...old.childNodes];
  const [keyed, plain] = [new Map(olds.map((each) => [keyOf(each), each])), olds.filter((each) => !keyOf(each))];
  const isPointedAt = old.matches(".rows:hover, .cards:hover") && old.querySelector("button");
  const heights = isPointedAt ? olds.filter(keyOf).map((row) => [row, row.getBoundingClientRect().height]) : [];
  let wanted = [...fresh.childNodes].map((child) => {
    const match = keyOf(child) ? keyed.get(keyOf(child)) : plain.shift();
    return match ? update(match, child) : child;
  });
  if (isPointedAt) {
    // Until the pointer leaves the list, its rows keep their places. New ones go at the end.
    for (const [row, height] of heights) {
      row.classList.toggle("gone", !wanted.includes(row));
      row.style.minHeight = `${height}px`;
    }
    wanted = [...new Set([...olds.filter(keyOf), ...wanted.filter(keyOf)])];
  }
  const kept = new Set(wanted);
  for (const child of olds) if (!kept.has(child)) child.remove();
  let next = old.firstChild;
  for (const child of wanted) child === next ? (next = next.nextSibling) : old.insertBefore(child, next);
}

// A click does not count if it is the second of two on a button, or was aimed at what was there a moment ago.
function distrust(event) {
  const isRepeat = event.detail > 1 && event.target.closest("button");
  const isStill = Math.hypot(event.clientX - shifted.at[0], event.clientY - shifted.at[1]) < 4;
  if (isRepeat || (event.detail && isStill && performance.now() < shifted.untilMs)) event.preventDefault();
}

for (const kind of ["pointermove", "pointerdown"]) addEventListener(kind, (event) => (pointer = [event.clientX, event.clientY]));
addEventListener("click", distrust, { capture: true });
