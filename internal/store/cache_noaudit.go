//go:build !race && !audit

package store

const auditCache = false
