// Package compat checks that what the last release accepted and wrote is still good. Its testdata
// was made by that release, and changes only with the next one.
package compat
