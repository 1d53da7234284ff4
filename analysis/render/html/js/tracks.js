// The timeline's contents. A track is one row: spans by start, in typed arrays, with running
// totals, so that any stretch of time can be summed up with two searches.
/* exported makeTracks, itemOf, firstEndingAfter, bytesCopiedBy */

const LEVELS = ["transition", "stage", "caller", "operation", "phase"];

function makeTrack(label, count) {
  const numbers = (length) => new Float64Array(length);
  return {
    label,
    count,
    starts: numbers(count),
    ends: numbers(count),
    busyBefore: numbers(count + 1),
    copiedBefore: numbers(count + 1),
    itemIndexes: new Uint32Array(count),
    items: [], // {name, colour, ...}, shared by the spans that are alike
    copyRuns: [], // {first, last}: copies with no other call between them
  };
}

function itemOf(track, i) {
  return track.items[track.itemIndexes[i]];
}

function setSpan(track, i, start, duration, itemIndex) {
  const item = track.items[itemIndex];
  track.starts[i] = start;
  track.ends[i] = start + duration;
  track.itemIndexes[i] = itemIndex;
  track.busyBefore[i + 1] = track.busyBefore[i] + duration;
  track.copiedBefore[i + 1] = track.copiedBefore[i];
  if (!item.copied) return;

  track.copiedBefore[i + 1] += item.bytes;
  const run = track.copyRuns[track.copyRuns.length - 1];
  if (run && run.last === i - 1) run.last = i;
  else track.copyRuns.push({ first: i, last: i });
}

// The packing is described in page.h. Times pass 32 bits, so there is no shifting here.
function callTrack(thread, label) {
  const bytes = atob(thread.calls);
  let position = 0;
  const next = () => {
    let number = 0;
    for (let weight = 1, byte = 128; byte >= 128; weight *= 128) {
      byte = bytes.charCodeAt(position++);
      number += (byte & 127) * weight;
    }
    return number;
  };

  const track = makeTrack(label, thread.count);
  track.tid = thread.tid;
  track.items = thread.shapes;
  for (let i = 0, end = 0; i < thread.count; end = track.ends[i++]) {
    const gap = next();
    setSpan(track, i, end + (gap % 2 ? -(gap + 1) / 2 : gap / 2), next(), next());
  }
  return track;
}

// As many rows as it takes for no two spans to overlap: two callers may wait for one target.
function stackedTracks(label, items) {
  const rows = [];
  const end = (item) => item.start_ns + item.duration_ns;
  for (const item of items.sort((a, b) => a.start_ns - b.start_ns)) {
    const row = rows.find((each) => end(each[each.length - 1]) <= item.start_ns);
    if (row) row.push(item);
    else rows.push([item]);
  }
  return rows.map((row) => {
    const track = makeTrack(label, row.length);
    track.items = row;
    row.forEach((item, i) => setSpan(track, i, item.start_ns, item.duration_ns, i));
    return track;
  });
}

function makeTracks(lane) {
  const { spans, threads } = lane;
  return [
    ...LEVELS.flatMap((name) => stackedTracks(name, spans.filter(({ level }) => level === name))),
    ...threads.map((each) => callTrack(each, threads.length > 1 ? `tid ${each.tid}` : "calls")),
  ].map((track) => Object.assign(track, { lane }));
}

// The index of a span, or the track's count where all of them end earlier.
function firstEndingAfter(track, time, from = 0) {
  return d3.bisectRight(track.ends, time, from);
}

// A copy that is under way counts in proportion.
function bytesCopiedBy(track, time) {
  const i = firstEndingAfter(track, time);
  const before = track.copiedBefore[i];
  if (i === track.count || time <= track.starts[i]) return before;
  const done = (time - track.starts[i]) / (track.ends[i] - track.starts[i]);
  return before + done * (track.copiedBefore[i + 1] - before);
}
