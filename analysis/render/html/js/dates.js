// Dates, in the time zone where the page was made. A Date's UTC fields hold that local time.
/* exported dates */

const dates = {
  zones: [],

  setZones(zones) {
    this.zones = zones.sort((a, b) => a.from_ns - b.from_ns);
  },

  zoneAt(ns) {
    return this.zones[d3.bisector((zone) => zone.from_ns).right(this.zones, ns, 1) - 1];
  },

  at(ns, zone) {
    return new Date(zone.origin_local_ms + ns / 1e6);
  },

  // As the sentences have it.
  text(ns) {
    const zone = this.zoneAt(ns);
    return `${d3.utcFormat("%Y-%m-%d %H:%M:%S")(this.at(ns, zone))} ${zone.name}`;
  },
};
