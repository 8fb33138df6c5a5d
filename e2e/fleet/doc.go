// Package fleet tests several real Envoys on one real Redis.
package fleet
