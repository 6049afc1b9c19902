//go:build race || audit

package store

// auditCache has every answer from the cache checked against the database. It
// is on under the race detector, so that each test in CI also tests the cache.
const auditCache = true
