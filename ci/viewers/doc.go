// Package viewers owns the checks in which other programs open what a run leaves: Chromium
// the reports, and HdrHistogram's Java tools the latency log. It has nothing to import.
package viewers
