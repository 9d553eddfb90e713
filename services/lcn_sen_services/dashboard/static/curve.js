// A run's success rate and mean return so far. Episodes are on a log scale, since exploring is over within a few.

import { element, number, percent, shape } from "./dom.js";

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const meanReturn = ({ total_return, episodes }) => total_return / episodes;

export function drawCurve(run, isJudged) {
  const last = Math.max(run.episodes_wanted, 2);
  const across = (episode) => (100 * Math.log(Math.max(episode, 1))) / Math.log(last);
  const placed = (curve, share) => curve.filter((point) => point.episodes).map((point) => [across(point.episodes), 100 - 100 * share(point)]);
  const points = placed(isJudged ? run.curve : [], (point) => point.successes / point.episodes);
  const [low, high] = rangeOf(run.return_curve.filter((point) => point.episodes).map(meanReturn));
  const returns = placed(run.return_curve, (point) => (meanReturn(point) - low) / (high - low));
  const rate = points.length ? percent(run.successes, run.episodes) : "none";
  return element(
    "div",
    { class: "curve" },
    shape(
      "svg",
      { role: "img", "aria-label": `Success rate and mean return by episode: ${rate} solved after ${number(run.episodes)}` },
      isJudged && !run.missions && exploringBand(run, across),
      ...[0, 50, 100].flatMap((height) => tick(height, isJudged && `${height}%`, returns.length && short.format(low + ((high - low) * height) / 100))),
      ...episodeTicks(last, across),
      points.length && trace("success", points),
      returns.length && trace("return", returns),
      run.first_replay_episode && marker("first-replay", across(run.first_replay_episode), points, 7.5),
      run.first_success_episode && marker("first-success", across(run.first_success_episode), points, 5),
    ),
  );
}

function exploringBand(run, across) {
  const end = run.first_replay_episode ?? run.episodes;
  return shape("rect", { class: "exploring", width: `${across(end)}%`, height: "100%" });
}

// Round ends that take in all the values, and 0.
function rangeOf(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const unit = 10 ** Math.floor(Math.log10(high - low));
  return unit ? [Math.floor(low / unit) * unit, Math.ceil(high / unit) * unit] : [0, 1];
}

function tick(height, left, right) {
  const y = `${100 - height}%`;
  return [
    shape("line", { class: "rule", x1: 0, x2: "100%", y1: y, y2: y }),
    shape("text", { class: "success", x: -10, y, dy: 4, "text-anchor": "end" }, left),
    shape("text", { class: "return", x: "100%", y, dx: 10, dy: 4 }, right),
  ];
}

function episodeTicks(last, across) {
  const episodes = [last];
  for (let episode = 1; across(episode) < 88; episode *= 10) episodes.push(episode);
  return episodes.map((episode) =>
    shape("text", { x: `${across(episode)}%`, y: "100%", dy: 20, "text-anchor": "middle" }, short.format(episode)),
  );
}

function trace(kind, points) {
  const [x, y] = points.at(-1);
  return shape(
    "g",
    { class: kind },
    // Only the line stretches with the card; text and dots keep their size.
    shape(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      shape("polygon", { class: "area", points: `${points[0][0]},100 ${points.join(" ")} ${x},100` }),
      shape("polyline", { class: "trace", points: points.join(" ") }),
    ),
    shape("circle", { class: "tip", cx: `${x}%`, cy: `${y}%`, r: 3 }),
  );
}

// The curve has a point for each batch, and a milestone may lie between two.
function heightAt(x, points) {
  const next = points.findIndex(([along]) => along >= x);
  if (next < 1) return points.at(next)?.[1] ?? 100;
  const [[left, from], [right, to]] = [points[next - 1], points[next]];
  return from + ((to - from) * (x - left)) / (right - left);
}

// The dots lie on the curve, and differ in size, so that both show when they fall on one episode.
function marker(kind, x, points, radius) {
  return shape(
    "g",
    { class: kind },
    shape("line", { x1: `${x}%`, x2: `${x}%`, y1: 0, y2: "100%" }),
    shape("circle", { cx: `${x}%`, cy: `${heightAt(x, points)}%`, r: radius }),
  );
}
