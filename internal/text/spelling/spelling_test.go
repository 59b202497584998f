package spelling

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

func TestOnlyWhatMustBeIsRespelled(t *testing.T) {
	for url, want := range map[string]string{
		"s3://b/café 100%.json": "s3://b/café 100%.json", `a\b\x41\xE9.json`: `a\b\x41\xE9.json`,
		"caf\xe9.json": `caf\xe9.json`, `caf\xe9.json`: `caf\x5cxe9.json`,
	} {
		if got := Path(url); got != want {
			t.Errorf("%q is spelled %s, want %s", url, got, want)
		}
	}
}

func TestEveryPathLeadsBackToItsFile(t *testing.T) {
	parts := []string{`\`, "x", `\x`, "5c", "e9", "c3", "a9", "\xe9", "\xc3", "\xa9", "é", "\uFFFD", "\n"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		url := ""
		for range random.IntN(8) {
			url += parts[random.IntN(len(parts))]
		}
		if path := Path(url); !utf8.ValidString(path) || URL(path) != url {
			t.Fatalf("%q is spelled %q, which is read as %q", url, path, URL(path))
		}
	}
}
