// What stands between a view and its kernel, and takes the kernel's place when there is none.
//
// A notebook's output holds the view's script and a copy of its state, so it needs no kernel to
// show. The widget itself is never displayed. When its model reaches the browser, it links to the
// output that has the same key, and lacks the texts that the output has until they change.
// `outputs.py` is the other half.

import { fill, html } from "./dom.js";

/**
 * What a view is given. `get("live")` says whether a kernel is linked, which can change at any time.
 * @typedef {object} Model
 * @property {(name: string) => any} get
 * @property {(name: string, value: any) => void} set For this view alone, unless saved at once.
 * @property {() => void} save_changes
 * @property {(event: string, listener: (...args: any[]) => void) => void} on
 * @property {(message: object) => void} send
 */

/** @typedef {(context: {model: Model, el: HTMLElement}) => void} Render */
/** @typedef {Record<string, any>} State */

const REST = 150; // milliseconds without a change, after which the notebook's copy is renewed
const LINKING = 2000; // milliseconds that a kernel may take to link before we say that none has
const STORED = "This is a stored view, with no kernel behind it. Run its cell to make it live.";
const NEEDS_KERNEL = "That needs a kernel, and this view has none. Run its cell in a notebook.";

/**
 * Call `listener` when a widget is closed, or its kernel restarts or is shut down.
 * @param {Model & {widget_manager?: any}} model
 * @param {() => void} listener
 */
function onEnd(model, listener) {
  const { disposed } = model.widget_manager?.kernel ?? {}; // only JupyterLab has this
  const once = () => (disposed?.disconnect(once), listener());
  disposed?.connect(once);
  for (const event of ["comm:close", "comm_live_update"]) model.on(event, once);
}

/** @implements {Model} */
class StandIn {
  /** @type {Model | null} */
  kernel = null;
  /** @type {State} What the view has set, and the kernel has not yet confirmed. */
  own = {};
  /** @type {State} The part of that which was set just now, and `save_changes` would save. */
  unsaved = {};
  /** @type {State} The part that was saved, and waits for a kernel. */
  unsent = {};
  /** @type {State} What the listeners were last told. */
  told = {};
  receipt = ""; // of the last changes that were sent
  timer = 0;
  changes = new EventTarget();
  note = html("div", { class: "df-note", hidden: true });

  /** @param {() => State} read Gives the state for when there is no kernel. */
  constructor(read) {
    this.read = read;
    this.stored = read();
  }

  /** @param {string} name */
  get(name) {
    if (name === "live") return this.kernel !== null;
    if (name in this.own) return this.own[name];
    const value = this.kernel?.get(name);
    return value === undefined ? this.stored[name] : value;
  }

  /** @param {string} name @param {any} value */
  set(name, value) {
    if (this.get(name) === value) return;
    this.own[name] = this.unsaved[name] = value;
    queueMicrotask(() => this.unsaved = {});
    this.announce();
  }

  /** @param {string} event @param {() => void} listener */
  on(event, listener) {
    const name = event.replace("change:", "");
    this.told[name] = this.get(name);
    this.changes.addEventListener(name, () => listener());
  }

  // ipywidgets' own `save_changes` holds a change back while the one before is on its way, so a
  // cell that is run next can overtake it and read an old value. A message is never held back.
  save_changes() {
    Object.assign(this.unsent, this.unsaved);
    this.unsaved = {};
    if (!this.kernel || !Object.keys(this.unsent).length) return;
    this.receipt = String(Math.random());
    this.send({ set: this.unsent, receipt: this.receipt });
    this.unsent = {};
  }

  /** @param {object} message */
  send(message) {
    if (!this.kernel) return this.say(NEEDS_KERNEL);
    this.kernel.send(message);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.kernel?.send({ store: true }), REST);
  }

  /** @param {string} text */
  say(text) {
    fill(this.note, [text]).hidden = !text;
  }

  announce() {
    for (const name of Object.keys(this.told)) {
      if (this.told[name] === this.get(name)) continue;
      this.told[name] = this.get(name);
      this.changes.dispatchEvent(new Event(name));
    }
  }

  /** @param {Model} kernel */
  link(kernel) {
    const join = () => {
      this.kernel = kernel;
      this.own = { ...this.unsent };
      this.save_changes();
      this.say("");
    };
    kernel.on("change", () => {
      if (!this.kernel) join(); // the connection had only dropped
      if (kernel.get("_receipt") === this.receipt) this.own = {};
      this.announce();
    });
    onEnd(kernel, () => this.unlink());
    join();
    this.announce();
  }

  unlink() {
    this.stored = this.read();
    this.kernel = null;
    this.say(STORED);
    this.announce();
  }

  /** @param {Render} render @param {Element} el */
  show(render, el) {
    const host = html("div", { class: "tex2jax_ignore mathjax_ignore" }); // a "$" is not a formula
    const caption = html("div", { class: "df-note" });
    const write = () => fill(caption, [this.get("caption")]).hidden = !this.get("caption");
    this.on("change:caption", write);
    write();
    el.append(caption, host, this.note);
    return render({ model: this, el: host });
  }
}

/**
 * Keep something of how a view looks, to find it in `model.get("seen")` when it is next opened.
 * @param {Model} model
 * @param {State} changes
 */
export function remember(model, changes) {
  model.set("seen", { ...model.get("seen"), ...changes });
  model.save_changes();
}

/** @typedef {{promise: Promise<Model>, resolve: (kernel: Model) => void}} Meeting */

/** @type {Record<string, Meeting>} Either of an output and its model may arrive first. */
const meetings = /** @type {any} */ (globalThis).dataflowMeetings ??= {};

/** @param {string} key */
function meeting(key) {
  return meetings[key] ??= Promise.withResolvers();
}

/**
 * The module for anywidget. Its `render` is for containers, and for Colab and VS Code.
 * @param {Render} render
 */
export function widget(render) {
  return {
    /** @param {{model: Model}} context */
    initialize({ model }) {
      const key = model.get("_key");
      meeting(key).resolve(model);
      onEnd(model, () => delete meetings[key]);
    },
    /** @param {{model: Model, el: HTMLElement}} context */
    render({ model, el }) {
      // Once the kernel has gone, its model still holds the last state.
      const standIn = new StandIn(() =>
        new Proxy({}, { get: (_, name) => model.get(String(name)) })
      );
      standIn.link(model);
      return standIn.show(render, el);
    },
  };
}

/** @param {Element | null} script JSON, which `page.py` has compressed if it is long. */
async function unpack(script) {
  const text = script?.textContent ?? "{}";
  if (script?.getAttribute("type") !== "application/zlib") return JSON.parse(text);
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return await new Response(stream).json();
}

/**
 * Show a view in each of its places that is still empty. The element after each holds its state.
 * @param {string} script Tells this script from that of another view, or another version.
 * @param {Render} render
 */
export async function mountAll(script, render) {
  for (const el of document.querySelectorAll(`[data-script="${script}"]:empty`)) {
    const key = el.getAttribute("data-key");
    const first = el.firstChild ?? await unpack(el.nextElementSibling);
    if (el.firstChild) continue; // another output's script has shown it meanwhile
    const changes = () => document.querySelector(`script[data-changes="${key}"]`)?.textContent;
    const standIn = new StandIn(() => ({ ...first, ...JSON.parse(changes() ?? "{}") }));
    // Jupyter's styles for prose would reach into the view's tables, code and pictures.
    el.closest(".jp-RenderedHTMLCommon")?.classList.remove("jp-RenderedHTMLCommon");
    standIn.show(render, el);
    if (!key) continue;
    meeting(key).promise.then((kernel) => standIn.link(kernel));
    setTimeout(() => standIn.kernel || !standIn.note.hidden || standIn.say(STORED), LINKING);
  }
}
