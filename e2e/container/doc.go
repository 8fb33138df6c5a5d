// Package container tests the container image with no engine: it unpacks the image and runs it in namespaces.
// Run it with `make test-image`.
package container
