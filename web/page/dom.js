// Elements are built, never parsed, so text from nodes and jobs stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === false || value == null) continue;
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.entries(value).forEach(pair => element.style.setProperty(...pair));
    else element.setAttribute(name, value === true ? '' : value);
  }
  return put(element, children);
}

// h('td.number', {title}, children...); the attributes may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag || 'div');
  element.classList.add(...classes);
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : null, rest);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// Replaces the children. Null and false are left out.
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child != null && child !== false));
  return element;
}

// The same, but keeps children that would not change, and so their focus and selection. A click
// is lost if its target is replaced while the button is down, so that waits too.
export function update(element, ...children) {
  const fresh = put(element.cloneNode(), children);
  if (!fresh.isEqualNode(element) && !(pressed && element.contains(pressed))) put(element, [...fresh.childNodes]);
}

let pressed = null;
addEventListener('pointerdown', event => pressed = event.target, true);
for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => pressed = null, true);

export const card = (title, tools, ...body) =>
  h('section.card', h('.head', h('h2', title), tools), body);
export const notice = text => h('.notice', {role: 'alert'}, text);
export const empty = text => h('p.empty', text);
export const badge = state => h('span.badge', {'data-state': state}, state.replace('_', ' '));

export const meter = (percent, color) =>
  h('span.meter', h('i', {style: {width: `${Math.min(100, percent ?? 0)}%`, background: `var(--${color})`}}));

// A row of buttons, of which one is chosen. options is {value: label}.
export function choice(label, options, chosen, onchoose) {
  const buttons = Object.entries(options).map(([value, text]) =>
    h('button', {type: 'button', value, 'aria-pressed': `${value === chosen}`, onclick() {
      buttons.forEach(button => button.setAttribute('aria-pressed', button.value === value));
      onchoose(value);
    }}, text));
  return h('.choice', {role: 'group', 'aria-label': label}, buttons);
}

// Shows content beside the pointer, or with no event hides it.
export function tip(event, ...content) {
  const box = document.getElementById('tip');
  box.hidden = !event;
  if (!event) return;
  put(box, content);
  const beside = (at, size, room) => Math.max(4, at + 16 + size > room - 16 ? at - 16 - size : at + 16);
  box.style.left = `${beside(event.clientX, box.offsetWidth, innerWidth)}px`;
  box.style.top = `${beside(event.clientY, box.offsetHeight, innerHeight)}px`;
}

export function onResize(element, signal, redraw) {
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (width !== (width = element.clientWidth)) requestAnimationFrame(redraw);
  });
  observer.observe(element);
  signal.addEventListener('abort', () => observer.disconnect());
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h('a', {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// The address of a view.
export function link(cluster, view, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return `#/${cluster}/${view}${query && '?'}${query}`;
}

// Notes a view's own choices in the address, without opening it anew.
export const remember = (...target) => history.replaceState(null, '', link(...target));
