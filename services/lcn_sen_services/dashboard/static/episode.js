// One stored episode, in the player.

import { get } from "./api.js";
import { badge, byId, element, mode, number, runAddress, time } from "./dom.js";
import { loader } from "./notice.js";
import { showEpisode } from "./player.js";

const id = new URLSearchParams(location.search).get("id");
const path = `trajectories/${encodeURIComponent(id)}`;

function describe(trajectory) {
  const { task, episode, mission, success, created, run_id } = trajectory;
  byId("title").textContent = `${task}, episode ${number(episode)}`;
  document.title = `${byId("title").textContent} · lcn-sen`;
  byId("facts").append(
    badge(success ? "solved" : "failed"),
    badge(mode(trajectory)),
    element("span", { class: "quiet" }, time(created)),
  );
  byId("mission").append(element("span", { class: "quiet" }, "Mission"), element("strong", {}, mission));
  byId("mission").hidden = !mission;
  Object.assign(byId("siblings"), { href: runAddress(run_id), textContent: "This run's episodes" });
}

async function fetchEpisode() {
  const trajectory = await get(path);
  describe(trajectory);
  return { ...trajectory, replay: await get(`${path}/replay`) };
}

if (id) loader(byId("notice"), "The episode could not be shown.")(fetchEpisode, showEpisode);
else location.replace("trajectories");
