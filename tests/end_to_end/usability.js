// Lists what is wrong with a page in the dark theme: overflow, injected markup, text of low contrast,
// and controls that have no name or that the keyboard cannot reach.
() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const linear = (part) => ((part / 255 + 0.055) / 1.055) ** 2.4;
  const light = (colour) => colour.match(/[\d.]+/g).slice(0, 3).reduce((sum, it, at) => sum + linear(it) * [0.21, 0.72, 0.07][at], 0.05);
  const behind = (it) => (getComputedStyle(it).backgroundColor.startsWith("rgba") ? behind(it.parentElement) : getComputedStyle(it).backgroundColor);
  const contrast = (it) => Math.exp(Math.abs(Math.log(light(getComputedStyle(it).color) / light(behind(it)))));
  const isNamed = (it) => it.textContent.trim() || it.ariaLabel || it.labels?.length;
  return [
    ...(document.documentElement.scrollWidth > innerWidth ? ["too wide"] : []),
    ...(light(behind(document.body)) > 0.1 ? ["not dark"] : []),
    ...all("main script, main img"),
    ...all("main :is(a, p, td, th, h1, h2, label, input, select, button, .tag):not(svg *)").filter((it) => contrast(it) < 4.5),
    ...all("a, button, input, select, textarea, summary, .chart, .scroll").filter((it) => (it.focus(), document.activeElement !== it || !isNamed(it))),
  ].map((each) => each.outerHTML ?? each);
}
