package expr

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
)

// This file has the digests and base64.

func md5Hex(c *checker, args []*node) *node {
	return c.apply(stringType, writing(func(_ *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		sum := md5.Sum(viewBytes(args[0].text(row)))
		return hex.AppendEncode(dst, sum[:]), valid
	}), c.each(args, binaryType)...)
}

func sha2Hex(c *checker, args []*node) *node {
	return c.apply(stringType, writing(func(_ *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		switch data := viewBytes(args[0].text(row)); args[1].int(row) {
		case 224:
			return hex.AppendEncode(dst, new(sha256.Sum224(data))[:]), valid
		case 0, 256:
			return hex.AppendEncode(dst, new(sha256.Sum256(data))[:]), valid
		case 384:
			return hex.AppendEncode(dst, new(sha512.Sum384(data))[:]), valid
		case 512:
			return hex.AppendEncode(dst, new(sha512.Sum512(data))[:]), valid
		}
		return dst, null
	}), c.each(args, binaryType, intType)...)
}

// toBase64 writes lines of 76 characters, as MIME does.
func toBase64(c *checker, args []*node) *node {
	const bytesALine = 57
	return c.apply(stringType, writing(func(_ *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		data := viewBytes(args[0].text(row))
		for ; len(data) > bytesALine; data = data[bytesALine:] {
			dst = append(base64.StdEncoding.AppendEncode(dst, data[:bytesALine]), "\r\n"...)
		}
		return base64.StdEncoding.AppendEncode(dst, data), valid
	}), c.each(args, binaryType)...)
}

func isBase64Digit(c byte) bool { return c|0x20-'a' < 26 || c-'0' <= 9 || c == '+' || c == '/' }

// fromBase64 reads as Java's MIME decoder does: it passes over other characters, and padding is optional but must be right.
func fromBase64(c *checker, args []*node) *node {
	return c.apply(binaryType, writing(func(f *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		s := args[0].text(row)
		body, tail, padded := strings.Cut(s, "=")
		f.scratch = slices.DeleteFunc(append(f.scratch[:0], body...), func(c byte) bool { return !isBase64Digit(c) })
		last := len(f.scratch) % 4
		if padded && (last == 0 || last == 2 && !strings.HasPrefix(tail, "=") || slices.ContainsFunc(viewBytes(tail), isBase64Digit)) {
			return dst, badBase64
		}
		dst, err := base64.RawStdEncoding.AppendDecode(dst, f.scratch)
		return dst, badBase64.unless(err == nil)
	}), c.texts(args)...)
}
