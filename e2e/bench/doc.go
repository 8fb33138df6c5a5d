// Package bench measures what Outrigger costs Envoy, beside Envoy alone in the same run: `make bench`.
package bench
