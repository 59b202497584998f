// Package byhand measures each part of Silt that is written by hand against the library that could stand in its place.
//
//	go test ./bench/byhand -bench . -cpu 1
//
// Both sides of a benchmark take the same seeded input, and must count the same records or bytes.
// With -tags purego the CSV scanner and the inflater run without their assembly.
package byhand
