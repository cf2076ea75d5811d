// Pointing at, choosing and dragging across the timelines and the ruler.

// Pixels that a pointer must move for a press to be a drag. A finger is less steady than a mouse.
const LEAST_DRAG = { mouse: 3, pen: 6, touch: 8 };

let drag = null;

function timeAt(event, picture) {
  const { left, width } = picture.getBoundingClientRect();
  return Math.round(view.from + clamp((event.clientX - left) / width, 0, 1) * (view.to - view.from));
}

// What is under the pointer.
const pointed = (event, picture) => picture.point?.(timeAt(event, picture)) ?? { time: timeAt(event, picture) };
const isDragging = event => drag != null && Math.abs(event.clientX - drag.x) >= (LEAST_DRAG[event.pointerType] ?? LEAST_DRAG.mouse);

function showTip(event, text) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 16)}px`;
  const below = event.clientY + 18;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? event.clientY - tip.offsetHeight - 12 : below}px`;
}

function endDrag() {
  byId("selection").hidden = byId("tip").hidden = true;
  drag = null;
}

function tap(event, picture) {
  const { time, text, span } = pointed(event, picture);
  const { instance } = picture;
  if (span) return change(() => zoomAround(span));
  if (instance && !view.open.has(instance.name)) return change(() => lookAt(instance, time), picture);
  if (instance) setMoment(instance, time);
  showTip(event, text);
}

addEventListener("pointerdown", event => {
  const picture = event.target.closest(".track");
  endDrag();
  if (picture && event.button == 0 && event.isPrimary) drag = { picture, x: event.clientX, from: timeAt(event, picture) };
});

addEventListener("pointermove", event => {
  const picture = drag?.picture ?? event.target.closest(".track");
  if (isDragging(event)) {
    const [from, to] = [drag.from, timeAt(event, picture)].sort((a, b) => a - b);
    byId("selection").style.cssText = `left: ${byId("axis").offsetLeft + xOf(from)}px; width: ${xOf(to) - xOf(from)}px`;
    byId("selection").hidden = false;
    return showTip(event, showSpan({ from, to }));
  }
  const { time, text } = picture ? pointed(event, picture) : { time: view.at };
  showTip(event, text);
  showMoment(time);
  showCrosshair(time);
});

addEventListener("pointerup", event => {
  if (!drag) return;
  const { picture, from } = drag;
  const wasDragged = isDragging(event);
  endDrag();
  if (!wasDragged) return tap(event, picture);
  const to = timeAt(event, picture);
  change(() => zoomTo(Math.min(from, to), Math.max(from, to)), picture);
});

addEventListener("pointercancel", endDrag);
addEventListener("scroll", () => byId("tip").hidden = true);
