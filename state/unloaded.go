package state

import (
	"slices"
	"strings"
)

// versionSeparator is in no store's versions.
const versionSeparator = "\n"

// Unload returns the file's entry once its rows have been taken out of the table. It keeps out both the version that was
// loaded and the one that was last seen, since a file that has changed may be put back as it was.
func (e Entry) Unload(reason string) Entry {
	versions := append(strings.Split(e.keptOut, versionSeparator), e.LoadedVersion, e.Version)
	versions = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(versions))), func(v string) bool { return v == "" })
	return Entry{
		URL: e.URL, State: Unloaded, Reason: reason, Version: e.Version, Digest: e.Digest, Size: e.Size, Modified: e.Modified,
		Former: e.Former, CleanedAt: e.CleanedAt, keptOut: strings.Join(versions, versionSeparator),
	}
}

// KeepsOut reports whether that version of the file was unloaded. It stays so until the file is loaded again, whatever fails meanwhile.
func (e Entry) KeepsOut(version string) bool {
	if e.keptOut == "" {
		return false
	}
	return slices.ContainsFunc(strings.Split(e.keptOut, versionSeparator), func(v string) bool { return v == version || v == AnyVersion })
}
